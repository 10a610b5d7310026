package plugins

import (
	"bufio"
	"context"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"time"
)

// drainTime is how long a dead plugin's output is awaited: its own children may hold the pipes open.
const drainTime = 500 * time.Millisecond

// child is a plugin's operating-system process. It implements go-plugin's runner.Runner, whose
// default would hand over the host's standard input and discard what the plugin prints.
type child struct {
	cmd   *exec.Cmd
	words *words
	// printed is called for standard output after the first line.
	printed func(line string)

	greeting *io.PipeReader // the first line of standard output, for go-plugin
	exited   chan struct{}  // closed once the process is gone and its output is read

	mu        sync.Mutex
	firstLine string
	finished  bool // the process must not be started or signalled any more
}

func (c *child) Start(context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.finished {
		return ErrClosed
	}
	greeting, greet := io.Pipe()
	stdout, stdoutEnd := io.Pipe()
	stderr, stderrEnd := io.Pipe()
	c.greeting, c.cmd.Stdout, c.cmd.Stderr, c.cmd.WaitDelay = greeting, stdoutEnd, stderrEnd, drainTime
	// Nothing is written to standard input: it reaches its end when the host does, however that dies.
	if _, err := c.cmd.StdinPipe(); err != nil {
		return err
	}
	if err := c.cmd.Start(); err != nil {
		return err
	}
	var readers sync.WaitGroup
	readers.Go(func() { eachLine(stderr, c.words.add) })
	readers.Go(func() { c.readStdout(stdout, greet) })
	go func() {
		_ = c.cmd.Wait()
		_ = c.Kill(context.Background()) // whatever it started
		_, _ = stdoutEnd.Close(), stderrEnd.Close()
		readers.Wait()
		close(c.exited)
	}()
	return nil
}

func (c *child) readStdout(stdout io.Reader, greet *io.PipeWriter) {
	defer greet.Close()
	greeted := false
	eachLine(stdout, func(line string) {
		if greeted {
			c.printed(line)
			return
		}
		greeted = true
		c.mu.Lock()
		c.firstLine = line + "\n"
		c.mu.Unlock()
		_, _ = io.WriteString(greet, line+"\n")
	})
}

// eachLine reads to the end, and cuts overlong lines short.
func eachLine(r io.Reader, visit func(string)) {
	lines := bufio.NewReader(r)
	for continued := false; ; {
		line, more, err := lines.ReadLine()
		if err != nil {
			return
		}
		if !continued {
			visit(string(line))
		}
		continued = more
	}
}

// greeted returns the first line of standard output, or "" if there was none.
func (c *child) greeted() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.firstLine
}

func (c *child) started() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.cmd.Process != nil
}

// await reports whether the process has exited within the time.
func (c *child) await(limit time.Duration) bool {
	if !c.started() {
		return false
	}
	select {
	case <-c.exited:
		return true
	case <-time.After(limit):
		return false
	}
}

// Kill ends the process and its descendants, stopped or not. A plugin holds no state to save.
func (c *child) Kill(context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.finished && c.cmd.Process != nil {
		killGroup(c.cmd.Process)
	}
	c.finished = true
	return nil
}

func (c *child) Wait(context.Context) error {
	<-c.exited
	return nil
}

func (c *child) ID() string {
	if !c.started() {
		return ""
	}
	return strconv.Itoa(c.cmd.Process.Pid)
}

func (c *child) Name() string                  { return c.cmd.Path }
func (c *child) Stdout() io.ReadCloser         { return c.greeting }
func (*child) Stderr() io.ReadCloser           { return io.NopCloser(strings.NewReader("")) }
func (*child) Diagnose(context.Context) string { return "" }

func (*child) PluginToHost(network, address string) (string, string, error) {
	return network, address, nil
}

func (*child) HostToPlugin(network, address string) (string, string, error) {
	return network, address, nil
}

// socketParent returns a folder for sockets, whose whole path may have only about 100 bytes.
func socketParent() string {
	if dir := os.TempDir(); len(dir) <= 60 || os.PathSeparator != '/' {
		return dir
	}
	return "/tmp"
}
