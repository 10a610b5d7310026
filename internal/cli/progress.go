package cli

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"
)

const (
	quietTime  = 700 * time.Millisecond // a command that ends sooner shows no progress
	redrawTime = 200 * time.Millisecond
)

// statusLine is standard error, with a line of progress at the bottom. It is safe for concurrent use.
type statusLine struct {
	mutex sync.Mutex
	text  string
	drawn int // columns
}

// showProgress draws a.status, if standard error is a terminal, until the returned function is called.
func (a *app) showProgress() (stop func()) {
	if !onTerminal() || a.logFormat != "text" {
		return func() {}
	}
	start, done, ended := time.Now(), make(chan struct{}), make(chan struct{})
	go func() {
		defer close(ended)
		for wait := quietTime; ; wait = redrawTime {
			select {
			case <-time.After(wait):
				a.status.draw(time.Since(start))
			case <-done:
				_, _ = a.status.Write(nil)
				return
			}
		}
	}()
	return sync.OnceFunc(func() { close(done); <-ended })
}

// set says what the command is doing now.
func (s *statusLine) set(format string, args ...any) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.text = fmt.Sprintf(format, args...)
}

func (s *statusLine) draw(elapsed time.Duration) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	seconds := int(elapsed.Seconds())
	line := []rune(fmt.Sprintf("%d:%02d  %s", seconds/60, seconds%60, printable(s.text)))
	if width, _, err := term.GetSize(int(os.Stderr.Fd())); err == nil && width > 0 {
		line = line[:min(len(line), width-1)] // a line that wraps cannot be redrawn
	}
	fmt.Fprintf(os.Stderr, "\r%-*s", s.drawn, string(line))
	s.drawn = len(line)
}

// Write erases the progress, and writes in its place.
func (s *statusLine) Write(p []byte) (int, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.drawn > 0 {
		const echo = len("^C")
		fmt.Fprintf(os.Stderr, "\r%s\r", strings.Repeat(" ", s.drawn+echo))
		s.drawn = 0
	}
	return os.Stderr.Write(p)
}
