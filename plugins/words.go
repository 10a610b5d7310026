package plugins

import (
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/rs/zerolog"
)

const (
	wordLines = 12
	wordWidth = 200
	sdkFrame  = "github.com/hmmrun/hmmrun/plugins."
)

// words keeps the end of a plugin's standard error, and logs all of it.
type words struct {
	log      zerolog.Logger
	mu       sync.Mutex
	lines    []string
	panicked bool // Go's report of a crash says most at its start
	complete bool // its stack has left the author's code
}

func (w *words) add(line string) {
	if line = printable(line); strings.TrimSpace(line) == "" {
		return
	}
	w.log.Debug().Msg(line)
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.panicked && (strings.HasPrefix(line, "panic: ") || strings.HasPrefix(line, "fatal error: ")) {
		w.panicked, w.lines = true, w.lines[max(0, len(w.lines)-3):]
	}
	if w.complete = w.complete || w.panicked && strings.HasPrefix(line, sdkFrame); w.complete {
		return
	}
	if len(w.lines) < wordLines {
		w.lines = append(w.lines, line)
	} else if !w.panicked {
		w.lines = append(w.lines[1:], line)
	}
}

func (w *words) last() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.lines)
}

// printable makes a plugin's text one short line that is safe to show on a terminal.
func printable(text string) string {
	runes := []rune(strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text))
	if len(runes) > wordWidth {
		runes = append(runes[:wordWidth], '…')
	}
	return strings.TrimRight(string(runes), " ")
}
