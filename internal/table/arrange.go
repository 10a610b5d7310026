package table

import (
	"cmp"
	"fmt"
	"math"
	"runtime/debug"
	"slices"
)

// arrange groups the rows by sequence, sorts each by time, and adds the absent times. It works out
// origins first, and moves the values only if some row is out of place.
func (t *Table) arrange(runs []run, o *options) error {
	if err := t.group(runs); err != nil {
		return err
	}
	if t.times != nil {
		if err := t.sortByTime(o); err != nil {
			return err
		}
	}
	if o.step.size > 0 {
		if err := t.fillSteps(o); err != nil {
			return err
		}
	}
	if t.origins == nil {
		return nil
	}
	return t.gatherAll()
}

// canReorder checks that there is room for two orders of the rows, and a column read at random.
func (t *Table) canReorder(rows int) error {
	if rows > math.MaxInt32 {
		return fmt.Errorf("%s: too many rows to put in order; sort them by sequence and time, and leave out step", t.Files[0])
	}
	if limit := t.memory.limit; limit > 0 && t.memory.held.Load()+24*int64(rows) > limit {
		return fmt.Errorf("%s: putting the rows in order, or adding absent times, needs more than the memory limit; "+
			"raise the limit, or sort the rows by sequence and time and write out the absent ones", t.Files[0])
	}
	return nil
}

// group is a counting sort, so each sequence's rows keep their order.
func (t *Table) group(runs []run) error {
	t.Starts = make([]int, len(t.Sequences)+1)
	for _, r := range runs {
		t.Starts[r.sequence+1] += int(r.rows)
	}
	for i := range t.Sequences {
		t.Starts[i+1] += t.Starts[i]
	}
	if slices.IsSortedFunc(runs, func(a, b run) int { return cmp.Compare(a.sequence, b.sequence) }) {
		return nil
	}
	if err := t.canReorder(t.Rows); err != nil {
		return err
	}
	t.origins = make([]int32, t.Rows)
	next, origin := slices.Clone(t.Starts), int32(0)
	for _, r := range runs {
		for range r.rows {
			t.origins[next[r.sequence]] = origin
			next[r.sequence]++
			origin++
		}
	}
	return nil
}

// timeText returns the time of an input row. Until the values move, times are by input row.
func (t *Table) timeText(origin int) []byte { return t.texts.append(nil, origin, t.times[origin]) }

func (t *Table) compareTimes(a, b int, o *options) int {
	if c := cmp.Compare(t.times[a], t.times[b]); c != 0 {
		return c
	}
	return compareFinely(t.timeText(a), t.timeText(b), o.timeLayout)
}

// firstOutOfOrder returns the first row of a sequence that is not later than the one before, or -1.
func (t *Table) firstOutOfOrder(sequence int, o *options) int {
	for row := t.Starts[sequence] + 1; row < t.Starts[sequence+1]; row++ {
		if a, b := t.origin(row-1), t.origin(row); t.times[a] >= t.times[b] && t.compareTimes(a, b, o) >= 0 {
			return row
		}
		if row%piece == 0 {
			t.Evict()
		}
	}
	return -1
}

func (t *Table) sortByTime(o *options) error {
	for sequence := range t.Sequences {
		row := t.firstOutOfOrder(sequence, o)
		if row >= 0 && t.compareTimes(t.origin(row-1), t.origin(row), o) != 0 {
			if err := t.sortSequence(sequence, o); err != nil {
				return err
			}
			row = t.firstOutOfOrder(sequence, o)
		}
		if row >= 0 {
			return t.timeError(row, o, repeatedTime(string(t.timeText(t.origin(row))), t.Locate(row-1), t.Sequences[sequence], o))
		}
	}
	return nil
}

func repeatedTime(text, other, sequence string, o *options) error {
	if o.Sequence == "" {
		return fmt.Errorf("the time %s is repeated from %s; if the file holds several series, set sequence in the data block", show(text), other)
	}
	return fmt.Errorf("the time %s is repeated from %s, in sequence %s", show(text), other, show(sequence))
}

func (t *Table) timeError(row int, o *options, cause error) error {
	file, line := t.places.find(t.origin(row))
	return (&fault{line, o.Time, cause}).in(file)
}

func (t *Table) sortSequence(sequence int, o *options) error {
	if t.origins == nil {
		if err := t.canReorder(t.Rows); err != nil {
			return err
		}
		t.origins = make([]int32, t.Rows)
		for row := range t.origins {
			t.origins[row] = int32(row)
		}
	}
	slices.SortFunc(t.origins[t.Starts[sequence]:t.Starts[sequence+1]], func(a, b int32) int {
		if c := cmp.Compare(t.times[a], t.times[b]); c != 0 {
			return c
		}
		return cmp.Or(t.compareTimes(int(a), int(b), o), cmp.Compare(a, b))
	})
	return nil
}

// absentBefore counts the steps that are lacking before a row that does not start its sequence.
func (t *Table) absentBefore(row int, s step) (int, bool) {
	return s.absent(t.times[t.origin(row-1)], t.times[t.origin(row)])
}

func (t *Table) countAbsent(o *options) (total int, err error) {
	limit := max(maxAdded, 10*t.Rows)
	for sequence := range t.Sequences {
		for row := t.Starts[sequence] + 1; row < t.Starts[sequence+1]; row++ {
			n, onStep := t.absentBefore(row, o.step)
			if total += n; !onStep || total > limit {
				text, before := string(t.timeText(t.origin(row))), string(t.timeText(t.origin(row-1)))
				if !onStep {
					return 0, t.timeError(row, o, o.step.offError(text, before))
				}
				return 0, t.timeError(row, o, tooManyAdded(text, before, limit))
			}
			if row%piece == 0 {
				t.Evict()
			}
		}
	}
	return total, nil
}

func (t *Table) fillSteps(o *options) error {
	total, err := t.countAbsent(o)
	if err != nil || total == 0 {
		return err
	}
	if err := t.canReorder(t.Rows + total); err != nil {
		return err
	}
	origins, starts := make([]int32, 0, t.Rows+total), make([]int, 1, len(t.Starts))
	for sequence := range t.Sequences {
		for row := t.Starts[sequence]; row < t.Starts[sequence+1]; row++ {
			if row > t.Starts[sequence] {
				for n, _ := t.absentBefore(row, o.step); n > 0; n-- {
					origins = append(origins, added)
				}
			}
			origins = append(origins, int32(t.origin(row)))
		}
		starts = append(starts, len(origins))
	}
	t.origins, t.Starts, t.Rows = origins, starts, len(origins)
	for _, c := range t.Columns {
		c.Missing += total
	}
	return nil
}

func (t *Table) gatherAll() error {
	for _, c := range t.Columns {
		if err := t.gather(&c.Values); err != nil {
			return err
		}
	}
	if t.times == nil {
		return nil
	}
	if err := t.gather(&t.times); err != nil {
		return err
	}
	// The added rows get evenly spaced times.
	last := 0
	for row, origin := range t.origins {
		if origin == added {
			continue
		}
		for i := last + 1; i < row; i++ {
			t.times[i] = t.times[last] + (t.times[row]-t.times[last])*float64(i-last)/float64(row-last)
		}
		last = row
	}
	return nil
}

// gather replaces values by input row with values by row.
func (t *Table) gather(values *[]float64) (err error) {
	size := 8 * len(*values)
	if !t.Spilled() {
		t.memory.held.Add(-int64(size))
	}
	s := store[float64]{arena: &t.memory, expected: t.Rows}
	defer s.close()
	part := make([]float64, min(piece, t.Rows))
	for origins := range slices.Chunk(t.origins, piece) {
		for i, origin := range origins {
			if part[i] = math.NaN(); origin != added {
				part[i] = (*values)[origin]
			}
		}
		if err := s.add(part[:len(origins)]); err != nil {
			return err
		}
	}
	*values, err = s.finish()
	if t.Evict(); size >= largeBytes {
		debug.FreeOSMemory()
	}
	return err
}
