package main

// mapSlices sets the argument dst, a block at a time, to f of the blocks of the inputs.
func (set isa) mapSlices(vectors int, f func(b block, in []pack) pack, inputs ...slice) {
	dst := slice("dst").data()
	var pointers []integer
	for _, input := range inputs {
		pointers = append(pointers, input.data())
	}
	set.across(held(slice("dst").length()), vectors, func(b block, j integer) {
		b = b.widened()
		var in []pack
		for _, pointer := range pointers {
			in = append(in, b.load(element(pointer, j)))
		}
		b.store(element(dst, j), f(b, in))
	})
}

func addScaled(set isa) {
	a := set.block(1).broadcast(scalar("a"))
	set.mapSlices(4, func(b block, in []pack) pack { return b.mulAdd(in[0], a, in[1]) }, "x", "dst")
}

func affine(set isa) {
	slope, intercept := set.block(1).broadcast(scalar("a")), set.block(1).broadcast(scalar("b"))
	set.mapSlices(4, func(b block, in []pack) pack { return b.mulAdd(in[0], slope, intercept) }, "x")
}

func mul(set isa) {
	set.mapSlices(4, func(b block, in []pack) pack { return b.mul(in[0], in[1]) }, "x", "y")
}
