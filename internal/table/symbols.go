package table

import (
	"encoding/binary"
	"math"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// cellText returns the text that a field stands for. It undoes AppendText.
func cellText(field []byte) string {
	text := string(unquote(field))
	if strings.HasPrefix(text, "'") && isFormula(text) {
		text = text[1:]
	}
	return norm.NFC.String(text)
}

// A vocabulary numbers texts in order of first appearance.
type vocabulary struct {
	texts []string
	ids   map[string]int32
}

func (v *vocabulary) id(text string) int32 {
	id, ok := v.ids[text]
	if !ok {
		if v.ids == nil {
			v.ids = map[string]int32{}
		}
		id = int32(len(v.texts))
		v.texts, v.ids[text] = append(v.texts, text), id
	}
	return id
}

// A dictionary numbers the fields that one parser meets, as they are written, so that each
// spelling is cleaned only once. A missing cell is -1.
type dictionary struct {
	clean func(field []byte) (text string, present bool, err error)
	texts []string // by number; two spellings may have the same text
	ids   map[string]int32
	// recent is a cache in front of ids, for fields of under eight bytes. It is made once there
	// have been enough hits to repay it.
	recent *[1 << recentBits]recentField
	hits   int
	shared []int32 // by number, the id in the table's vocabulary
}

type recentField struct {
	key uint64
	id  int32
}

const (
	recentBits = 13
	// maxSpellings bounds a dictionary. Past it, the next block starts a new one.
	maxSpellings = 1 << 16
)

func (d *dictionary) reset() {
	if d.ids == nil || len(d.ids) > maxSpellings {
		*d = dictionary{clean: d.clean, ids: map[string]int32{}}
	}
}

func (d *dictionary) id(field []byte) (int32, error) {
	if d.recent == nil || len(field) >= 8 || cap(field) < 8 {
		return d.find(field)
	}
	end := uint64(1) << (8 * uint(len(field))) // a bit after the text tells "a" from "a\x00"
	key := binary.LittleEndian.Uint64(field[:8])&(end-1) | end
	slot := &d.recent[key*0x9e3779b97f4a7c15>>(64-recentBits)]
	if slot.key != key {
		id, err := d.find(field)
		if err != nil {
			return 0, err
		}
		slot.key, slot.id = key, id
	}
	return slot.id, nil
}

func (d *dictionary) find(field []byte) (int32, error) {
	if id, ok := d.ids[string(field)]; ok {
		if d.hits++; d.hits == 1<<recentBits {
			d.recent = new([1 << recentBits]recentField)
		}
		return id, nil
	}
	if !utf8.Valid(field) {
		return 0, badCell(bare(field), "is not UTF-8")
	}
	text, present, err := d.clean(field)
	if err != nil {
		return 0, err
	}
	id := int32(-1)
	if present {
		id, d.texts = int32(len(d.texts)), append(d.texts, text)
	}
	d.ids[string(field)] = id
	return id, nil
}

// share returns each number's id in v.
func (d *dictionary) share(v *vocabulary) []int32 {
	for _, text := range d.texts[len(d.shared):] {
		d.shared = append(d.shared, v.id(text))
	}
	return d.shared
}

// symbolCells reads a block's column of symbols.
type symbolCells struct {
	*cells
	dictionary
}

func newSymbolCells(c *cells, want Want, missing *missingCells) *symbolCells {
	known := make(map[string]bool, len(want.Known))
	for _, symbol := range want.Known {
		known[symbol] = true
	}
	clean := func(field []byte) (string, bool, error) {
		text := cellText(field)
		if text == "" && known[string(field)] { // a space can be a symbol
			text = string(field)
		}
		// pandas writes 1 as 1.0 in a column that has a missing cell.
		if whole, ok := strings.CutSuffix(text, ".0"); ok && !known[text] && known[whole] {
			text = whole
		}
		return text, known[text] || !missing.isSymbol(text), nil
	}
	return &symbolCells{c, dictionary{clean: clean}}
}

func (c *symbolCells) add(field []byte) error {
	id, err := c.id(field)
	v := float64(id)
	if id < 0 {
		v = math.NaN()
		c.missing++
	}
	c.values = append(c.values, v)
	return err
}
