package memory

import "testing"

func TestBlocksAreDisjointAlignedAndFound(t *testing.T) {
	var arena Arena
	defer arena.Close()
	var blocks []Block
	for i, n := range []int{0, 1, 64, 65, leastSegment, 3, 3 * leastSegment, 1000} {
		block, err := arena.Take(n)
		if err != nil || len(block.Data) != n || address(block.Data)%64 != 0 {
			t.Fatalf("%d values: got %d at %#x, %v", n, len(block.Data), address(block.Data), err)
		}
		for j := range block.Data {
			block.Data[j] = float64(i)
		}
		blocks = append(blocks, block)
	}
	seen, err := (&View{file: arena.file}).Values(arena.Size())
	if err != nil {
		t.Fatal(err)
	}
	defer unmap(seen)
	for i, block := range blocks {
		if last := len(block.Data) - 1; last >= 0 {
			position, found := arena.Find(block.Data[last:])
			if !found || position != block.Position+last || seen[block.Position] != float64(i) || seen[position] != float64(i) {
				t.Errorf("block %d at %d: its end was found at %d", i, block.Position, position)
			}
		}
		arena.Return(block)
	}
	if _, found := arena.Find(make([]float64, 10)); found {
		t.Error("found a slice of the heap")
	}
	if again, _ := arena.Take(900); again.Position != blocks[len(blocks)-1].Position {
		t.Error("a returned block was not reused")
	}
}
