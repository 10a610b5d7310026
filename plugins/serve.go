// Package plugins lets an emission family live in a program of its own.
//
// An author's main function calls Serve. A host asks a Registry for a family by name, and gets
// the same emissions.Family whether it is built in or served by another process. Calls travel
// over gRPC and their arrays through shared memory, as docs/protocol.md specifies.
package plugins

import (
	"context"
	"fmt"
	"io"
	"math"
	"os"
	"os/signal"
	"strconv"
	"sync"
	"syscall"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"

	"github.com/hmmrun/hmmrun/emissions"
	"github.com/hmmrun/hmmrun/plugins/internal/memory"
	"github.com/hmmrun/hmmrun/plugins/protocol"
)

var handshake = plugin.HandshakeConfig{
	ProtocolVersion:  protocol.Version,
	MagicCookieKey:   protocol.CookieVariable,
	MagicCookieValue: protocol.Cookie,
}

// window is gRPC's flow-control window. A fixed one spares each message a ping that measures bandwidth.
const window = 1 << 20

// Serve offers the families to the hmmrun that started this process, and exits when that does.
// Standard input and output belong to the protocol; print to standard error.
func Serve(families ...emissions.Family) {
	descriptor, err := strconv.ParseUint(os.Getenv(protocol.MemoryVariable), 10, 64)
	if err != nil || os.Getenv(protocol.CookieVariable) != protocol.Cookie {
		fmt.Fprintf(os.Stderr, "This is an emission plugin, which hmmrun starts by itself. To test it, run:\n\n"+
			"  hmmrun plugins check %s\n", os.Args[0])
		os.Exit(2)
	}
	// After Ctrl-C the host still needs answers, and after its death there is a socket to remove.
	signal.Ignore(os.Interrupt, syscall.SIGPIPE)
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		exit()
	}()

	// go-plugin reroutes the standard streams through gRPC, which would lose a plugin's last words.
	stdout, stderr := os.Stdout, os.Stderr
	restore := sync.OnceFunc(func() { os.Stdout, os.Stderr = stdout, stderr })
	service := newServer(families, memory.NewView(uintptr(descriptor)), restore)
	plugin.Serve(&plugin.ServeConfig{
		HandshakeConfig: handshake,
		Plugins:         plugin.PluginSet{protocol.Cookie: &binding{service: service}},
		Logger:          hclog.New(&hclog.LoggerOptions{Level: hclog.Error, Output: stderr}),
		GRPCServer: func(options []grpc.ServerOption) *grpc.Server {
			return grpc.NewServer(append(options, grpc.MaxRecvMsgSize(math.MaxInt32),
				grpc.StaticStreamWindowSize(window), grpc.StaticConnWindowSize(window))...)
		},
	})
	exit()
}

// exit removes the socket's folder, which is still there if the host died before it connected.
func exit() {
	_ = os.RemoveAll(os.Getenv(plugin.EnvUnixSocketDir))
	os.Exit(0)
}

// binding ties the gRPC service to go-plugin, on either side.
type binding struct {
	plugin.NetRPCUnsupportedPlugin
	service protocol.EmissionServer
}

func (b *binding) GRPCServer(_ *plugin.GRPCBroker, server *grpc.Server) error {
	protocol.RegisterEmissionServer(server, b.service)
	return nil
}

func (*binding) GRPCClient(_ context.Context, _ *plugin.GRPCBroker, connection *grpc.ClientConn) (any, error) {
	return protocol.NewEmissionClient(connection), nil
}
