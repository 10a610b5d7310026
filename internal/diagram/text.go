package diagram

import (
	"strings"
	"sync"
	"unicode"

	"golang.org/x/image/font"
	"golang.org/x/image/font/gofont/goregular"
	"golang.org/x/image/font/opentype"
)

// typeface measures all text, and draws it in a PNG. Its widths are close to Helvetica's.
var typeface = sync.OnceValue(func() *opentype.Font {
	parsed, err := opentype.Parse(goregular.TTF)
	if err != nil {
		panic(err) // the font is compiled in
	}
	return parsed
})

// style is a size of text, and how many characters of it a picture shows.
type style struct {
	size    float64
	longest int
}

var (
	titleStyle  = style{17, 100}
	nameStyle   = style{15, 28}
	detailStyle = style{12, 44}
	noteStyle   = style{12, 160}
)

func lineStyle(line int) style {
	if line == 0 {
		return nameStyle
	}
	return detailStyle
}

func (s style) height() float64 { return 1.25 * s.size }

func (s style) width(text string) (width float64) {
	const em = 1000
	for _, r := range Shorten(text, s.longest) {
		advance := float64(em) // of what the font lacks, which is mostly East Asian
		if glyph, _ := typeface().GlyphIndex(nil, r); glyph != 0 {
			units, _ := typeface().GlyphAdvance(nil, glyph, em, font.HintingNone)
			advance = float64(units)
		}
		width += s.size * advance / em
	}
	return width
}

// Shorten returns text as one line of at most so many characters.
func Shorten(text string, longest int) string {
	runes := []rune(oneLine(text))
	if len(runes) > longest {
		runes = append(runes[:longest-1], '…')
	}
	return string(runes)
}

// oneLine replaces the characters that would break a line, or that XML forbids.
func oneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || r == 0xfffe || r == 0xffff {
			return ' '
		}
		return r
	}, text)
}
