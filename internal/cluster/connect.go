package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/rs/zerolog"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
	"go.temporal.io/sdk/log"
)

// Server says how to reach Temporal. What is empty comes from Temporal's environment variables
// and configuration file, as for its own command line.
type Server struct {
	Address, Namespace, APIKey string
	Profile, ConfigFile        string
	// UseTLS, if not nil, turns TLS on or off. Any field of TLS turns it on.
	UseTLS *bool
	TLS    struct{ CertPath, KeyPath, CAPath, ServerName string }
}

func (s Server) options() (client.Options, error) {
	profile, err := envconfig.LoadClientConfigProfile(envconfig.LoadClientConfigProfileOptions{ConfigFilePath: s.ConfigFile, ConfigFileProfile: s.Profile})
	if err != nil {
		return client.Options{}, err
	}
	profile.Address = cmp.Or(s.Address, profile.Address, client.DefaultHostPort)
	profile.Namespace = cmp.Or(s.Namespace, profile.Namespace, client.DefaultNamespace)
	profile.APIKey = cmp.Or(s.APIKey, profile.APIKey)
	if s.UseTLS != nil || s.TLS != (Server{}).TLS {
		tls := cmp.Or(profile.TLS, &envconfig.ClientConfigTLS{})
		tls.Disabled = s.UseTLS != nil && !*s.UseTLS
		tls.ClientCertPath, tls.ClientKeyPath = cmp.Or(s.TLS.CertPath, tls.ClientCertPath), cmp.Or(s.TLS.KeyPath, tls.ClientKeyPath)
		tls.ServerCACertPath, tls.ServerName = cmp.Or(s.TLS.CAPath, tls.ServerCACertPath), cmp.Or(s.TLS.ServerName, tls.ServerName)
		profile.TLS = tls
	}
	return profile.ToClientOptions(envconfig.ToClientOptionsRequest{})
}

// dial connects to the server. Temporal's own messages are logged only in a verbose log.
func (s Server) dial(ctx context.Context, logger zerolog.Logger) (client.Client, error) {
	options, err := s.options()
	if err != nil {
		return nil, fmt.Errorf("cannot use Temporal's settings: %w", err)
	}
	handler := slog.DiscardHandler
	if logger.Debug().Enabled() {
		handler = zerolog.NewSlogHandler(logger.Level(zerolog.WarnLevel))
	}
	options.Logger = log.NewStructuredLogger(slog.New(handler))
	connection, err := client.DialContext(ctx, options)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("cannot reach a Temporal server at %s: %w", options.HostPort, err),
			errors.New(`Start one with "temporal server start-dev", or name yours with --address`)) //nolint:staticcheck // a sentence of its own
	}
	return connection, nil
}

// await is run.Get, asked afresh at growing intervals. Now and then the server (1.31) misses the end
// of a workflow that is being waited for, and answers only when its long poll expires, after 20 s.
func await(ctx context.Context, run client.WorkflowRun, result any) error {
	for interval := heartbeat / 4; ; interval = min(2*interval, 2*patience) {
		poll, cancel := context.WithCancel(ctx)
		timer := time.AfterFunc(interval, cancel)
		err := run.Get(poll, result)
		expired := !timer.Stop()
		if cancel(); !expired || !unanswered(err) || ctx.Err() != nil {
			return err
		}
	}
}
