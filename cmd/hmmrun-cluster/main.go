// Command hmmrun-cluster runs hmmrun's fit and compare on many machines, through Temporal.
package main

import (
	"errors"
	"os"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/hmmrun/hmmrun/internal/cli"
	"github.com/hmmrun/hmmrun/internal/cluster"
)

func main() {
	client := &cluster.Client{}
	program := cli.NewProgram("hmmrun-cluster", "Fit hidden Markov models and their relatives on many machines", client)
	program.Root.Example = "  temporal server start-dev\n  hmmrun-cluster worker --root /data\n  hmmrun-cluster fit /data/fleet.hcl"
	for _, cmd := range program.FitCommands() {
		temporalFlags(cmd, &client.Server, &client.Queue)
		cmd.Flags().StringVar(&client.Attach, "attach", "", "wait for the run with this `id`, which the same command began")
		cmd.Flags().StringVar(&client.Scratch, "scratch", "", "keep the run's files in this shared `folder` (default: beside the data)")
		program.Root.AddCommand(cmd)
	}
	program.Root.AddCommand(workerCommand(program))
	os.Exit(program.Main())
}

func workerCommand(program *cli.Program) *cobra.Command {
	var server cluster.Server
	var w cluster.Worker
	cmd := &cobra.Command{
		Use:   "worker --root FOLDER",
		Short: "Do the work of fits, until stopped",
		Long:  "Join a task queue and do the work of its fits. The worker uses only the files under its roots, and only its own plugins.",
		Args:  cobra.NoArgs,
	}
	temporalFlags(cmd, &server, &w.Queue)
	cmd.Flags().StringArrayVar(&w.Roots, "root", nil, "read data and keep runs' files under this `folder`; may be repeated")
	cobra.CheckErr(cmd.MarkFlagRequired("root"))
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		env, log := program.Environment()
		w.NewRegistry, w.Threads, w.TableBytes, w.Log = program.NewRegistry, env.Threads, env.MemoryLimit, log
		return w.Run(cmd.Context(), server)
	}
	return cmd
}

// temporalFlags adds flags that are named as in Temporal's own command line.
func temporalFlags(cmd *cobra.Command, s *cluster.Server, queue *string) {
	flags := cmd.Flags()
	flags.StringVar(queue, "task-queue", "hmmrun", "`name` that the workers and their clients share")
	flags.StringVar(&s.Address, "address", "", "Temporal's `host:port` (default localhost:7233)")
	flags.StringVar(&s.Namespace, "namespace", "", "Temporal's `namespace` (default \"default\")")
	flags.StringVar(&s.APIKey, "api-key", "", "Temporal's API `key`; TEMPORAL_API_KEY keeps it out of the list of processes")
	flags.StringVar(&s.Profile, "profile", "", "`name` of the profile in Temporal's configuration file")
	flags.StringVar(&s.ConfigFile, "config-file", "", "Temporal's configuration `file`")
	flags.StringVar(&s.TLS.CertPath, "tls-cert-path", "", "`file` of the client's certificate")
	flags.StringVar(&s.TLS.KeyPath, "tls-key-path", "", "`file` of the client's private key")
	flags.StringVar(&s.TLS.CAPath, "tls-ca-path", "", "`file` of the certificate of the server's authority")
	flags.StringVar(&s.TLS.ServerName, "tls-server-name", "", "`name` that the server's certificate must have")
	flags.BoolFunc("tls", "use TLS (default: with an API key or any other TLS flag)", func(text string) error {
		use, err := strconv.ParseBool(text)
		s.UseTLS = &use
		return errors.Unwrap(err)
	})
}
