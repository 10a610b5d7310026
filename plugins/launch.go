package plugins

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"
	"github.com/hashicorp/go-plugin/runner"
	"google.golang.org/grpc"

	"github.com/hmmrun/hmmrun/emissions"
	"github.com/hmmrun/hmmrun/plugins/protocol"
)

// launch starts the program and returns its families.
func (p *process) launch() ([]emissions.Family, error) {
	descriptor, err := p.arena.Share(p.child.cmd)
	if err != nil {
		return nil, err
	}
	// The socket has no use for its name after the first reply, and a name could be left behind.
	var socketDir string
	defer func() { _ = os.RemoveAll(socketDir) }()
	client := plugin.NewClient(&plugin.ClientConfig{
		HandshakeConfig:  handshake,
		Plugins:          plugin.PluginSet{protocol.Cookie: &binding{}},
		AllowedProtocols: []plugin.Protocol{plugin.ProtocolGRPC},
		StartTimeout:     p.timeout,
		Logger:           hclog.NewNullLogger(),
		UnixSocketConfig: &plugin.UnixSocketConfig{TempDir: socketParent()},
		GRPCDialOptions: []grpc.DialOption{
			grpc.WithStaticStreamWindowSize(window), grpc.WithStaticConnWindowSize(window), grpc.WithIdleTimeout(0),
		},
		RunnerFunc: func(_ hclog.Logger, template *exec.Cmd, dir string) (runner.Runner, error) {
			socketDir = dir
			p.child.cmd.Env = append(template.Env, fmt.Sprintf("%s=%d", protocol.MemoryVariable, descriptor))
			return p.child, nil
		},
	})
	began := time.Now()
	if _, err := client.Start(); err != nil {
		return nil, p.fail(p.whyNoStart(err, time.Since(began) >= p.timeout))
	}
	if err := p.connect(client); err != nil {
		return nil, err
	}
	return p.describe()
}

// whyNoStart explains a failed handshake, after which go-plugin has killed the process.
func (p *process) whyNoStart(err error, late bool) string {
	exited := p.child.await(2 * drainTime)
	line := p.child.greeted()
	switch {
	case !p.child.started() && errors.Is(err, fs.ErrNotExist):
		return "cannot be started: the file, or the interpreter that its first line names, does not exist"
	case line == "" && late:
		return fmt.Sprintf("did not start within %v; set %s to allow longer", p.timeout, timeoutVariable)
	case line == "" && exited:
		return fmt.Sprintf("exited before it was ready (%v)", p.child.cmd.ProcessState)
	case line != "" && spokenVersion(line) == "":
		return printedProblem(line)
	case line != "" && spokenVersion(line) != strconv.Itoa(protocol.Version):
		return fmt.Sprintf("speaks version %s of the protocol, and this hmmrun speaks version %d: update the older of the two",
			printable(spokenVersion(line)), protocol.Version)
	}
	return "cannot be started: " + err.Error()
}

// spokenVersion returns the protocol version in a handshake, or "" if the line is none.
func spokenVersion(line string) string {
	if fields := strings.Split(line, "|"); len(fields) >= 4 && fields[0] == strconv.Itoa(plugin.CoreProtocolVersion) {
		return fields[1]
	}
	return ""
}

func printedProblem(line string) string {
	return fmt.Sprintf("printed %q to standard output, which belongs to the protocol; it must print to standard error", printable(line))
}

func (p *process) connect(client *plugin.Client) error {
	timer := time.AfterFunc(p.timeout, func() { _ = p.fail(hungProblem(p.timeout)) })
	defer timer.Stop()
	connection, err := client.Client()
	if err != nil {
		return p.broken(err)
	}
	// go-plugin's own Close and Kill wait for an answer, which a stopped process never gives.
	context.AfterFunc(p.alive, func() { _ = connection.(*plugin.GRPCClient).Conn.Close() })
	service, err := connection.Dispense(protocol.Cookie)
	if err != nil {
		return p.broken(err)
	}
	p.service = service.(protocol.EmissionClient)
	go p.watch()
	return nil
}

func (p *process) describe() ([]emissions.Family, error) {
	reply, err := p.newCall(protocol.Method_METHOD_DESCRIBE).send()
	if err != nil {
		return nil, err
	}
	var descriptions []emissions.Description
	if err = json.Unmarshal(reply.Document, &descriptions); err == nil {
		err = validateDescriptions(descriptions)
	}
	if err != nil {
		return nil, p.fail("describes itself wrongly: " + err.Error())
	}
	families := make([]emissions.Family, len(descriptions))
	for i, description := range descriptions {
		description.Summary, description.Version = printable(description.Summary), printable(description.Version)
		if description.Version == "" && !p.builtin {
			description.Version = "unversioned" // no version at all would mean built in
		}
		families[i] = &remoteFamily{p, description}
	}
	return families, nil
}
