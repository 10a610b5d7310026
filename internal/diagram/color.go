package diagram

import (
	"fmt"
	"strconv"
)

const (
	ink    = "#30363d"
	muted  = "#656d76"
	paper  = "#ffffff"
	shaded = "#d9dee3"
)

// distinct is the palette of Okabe and Ito for colour-blind readers, with grey in place of black.
var distinct = []string{"#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442", "#777777"}

// ramp holds stops of the viridis scale, whose lightness alone gives the order.
var ramp = []string{"#440154", "#3b528b", "#21918c", "#5ec962", "#fde725"}

// Color returns the colour of one of so many states, as "#rrggbb". Where there are too many to
// tell apart, neighbouring states get neighbouring colours.
func Color(state, states int) string {
	if states <= len(distinct) {
		return distinct[state]
	}
	position := float64(state*(len(ramp)-1)) / float64(states-1)
	stop := min(int(position), len(ramp)-2)
	from, to, mixed := channels(ramp[stop]), channels(ramp[stop+1]), "#"
	for i := range from {
		mixed += fmt.Sprintf("%02x", int(from[i]+(to[i]-from[i])*(position-float64(stop))))
	}
	return mixed
}

func channels(color string) [3]float64 {
	rgb, _ := strconv.ParseUint(color[1:], 16, 32) // colours are this package's own
	return [3]float64{float64(rgb >> 16), float64(rgb >> 8 & 0xff), float64(rgb & 0xff)}
}

// inkOn returns a colour of text that can be read on a fill.
func inkOn(fill string) string {
	if fill == "" {
		return ink
	}
	if c := channels(fill); 0.299*c[0]+0.587*c[1]+0.114*c[2] < 130 {
		return paper
	}
	return "#14171a"
}
