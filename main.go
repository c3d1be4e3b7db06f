// Command regretd serves the minimax regret of logistic and softmax models, and
// online forecasts from Bayesian mixtures, over HTTP.
package main

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"strconv"
	"syscall"
	"time"

	"github.com/alecthomas/kong"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"github.com/regretd/regretd/server"
	"github.com/regretd/regretd/server/licenses"
	"github.com/regretd/regretd/server/middleware"
	"github.com/regretd/regretd/server/store"
)

//go:embed openapi.yaml
var spec []byte

// version can be set with -ldflags=-X=main.version=V, where the source has no history.
var version string

type commands struct {
	Listen  string           `default:"127.0.0.1:8080" placeholder:"ADDR" help:"Address to serve on (default ${default})."`
	Version kong.VersionFlag `env:"-" help:"Print the version."`

	Serve       serve       `cmd:"" default:"withargs" help:"Serve (the default)."`
	Healthcheck healthcheck `cmd:"" help:"Exit with 0 if the instance at --listen is ready."`
	Backup      backup      `cmd:"" help:"Copy the embedded database to a new file, even while it is served."`
	Licenses    notices     `cmd:"" help:"Print the licences of the third-party code in this program."`
}

type storage struct {
	Data     string `default:"data" placeholder:"DIR" help:"Folder of the embedded SQLite database (default ${default})."`
	Database string `placeholder:"URL" help:"Use this PostgreSQL database instead, shared by any number of replicas."`
}

func (s storage) config() store.Config { return store.Config{Dir: s.Data, URL: s.Database} }

type serve struct {
	Storage storage `embed:""`

	Workers   int           `default:"${cpus}" placeholder:"N" help:"Computations that run at once (default: usable CPUs)."`
	Queue     int           `default:"64" placeholder:"N" help:"Computations that may wait; more get a 503 (default ${default})."`
	Memory    int64         `default:"1024" placeholder:"MIB" help:"Memory to stay within, in MiB (default and least ${default})."`
	Token     string        `placeholder:"T" help:"Bearer token. Beyond loopback, one is made and logged unless this or --no-auth is set."`
	NoAuth    bool          `help:"Ask for no token, even beyond loopback."`
	AllowHost []string      `placeholder:"NAME" help:"Domain names to answer to when there is no token."`
	Grace     time.Duration `default:"25s" placeholder:"TIME" help:"How long requests may go on after SIGTERM (default ${default})."`
	LogLevel  slog.Level    `default:"info" placeholder:"LEVEL" help:"debug, info (the default), warn or error."`
}

type backup struct {
	Storage storage `embed:""`
	File    string  `arg:"" help:"The copy to make."`
}

type (
	healthcheck struct{}
	notices     struct{}
)

func main() {
	var chosen commands
	command := kong.Parse(&chosen, kong.Name("regretd"), kong.DefaultEnvars("REGRETD"),
		kong.Description("Minimax regret and online forecasts over HTTP. See 'regretd serve --help' for the settings."),
		kong.Vars{"cpus": strconv.Itoa(runtime.GOMAXPROCS(0)), "version": describeBuild()})
	command.FatalIfErrorf(command.Run(&chosen))
}

func describeBuild() string {
	stamped := ""
	if info, ok := debug.ReadBuildInfo(); ok {
		stamped = info.Main.Version
	}
	return fmt.Sprintf("regretd %s (%s, %s/%s)", cmp.Or(version, stamped, "unknown"), runtime.Version(), runtime.GOOS, runtime.GOARCH)
}

func (s *serve) Validate() error {
	switch {
	case s.Workers < 1 || s.Queue < 0 || s.Grace < 0:
		return errors.New("--workers must be at least 1, and --queue and --grace at least 0")
	case s.Memory < server.MinMemoryMiB:
		return fmt.Errorf("--memory must be at least %d", server.MinMemoryMiB)
	case s.Token != "" && s.NoAuth:
		return errors.New("--token and --no-auth contradict each other: set one")
	}
	return nil
}

func (s *serve) Run(chosen *commands) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // A second signal kills at once.
	log := middleware.NewLogWriter(os.Stderr)
	defer log.Flush()
	logger := slog.New(slog.NewJSONHandler(log, &slog.HandlerOptions{Level: s.LogLevel}))

	// One thread more than the workers keeps small requests quick when all are busy.
	runtime.GOMAXPROCS(s.Workers + 1)
	config := server.Config{Spec: spec, Workers: s.Workers, Queue: s.Queue, MemoryMiB: s.Memory, Hosts: s.AllowHost}
	// By default garbage may double the heap. A large heap here is mostly arrays of
	// numbers, which are quick to mark, so collecting sooner costs little.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(40)
	}
	// Without a ballast the heap is so small that it is collected every few hundred
	// requests. It is never touched, so it takes no real memory. It comes in parts,
	// because Go clears the whole of an allocation that overlaps used memory.
	const ballast, part = 60 << 20, 2 << 20
	var parts [ballast / part][]byte
	for i := range parts {
		parts[i] = make([]byte, part)
	}
	defer runtime.KeepAlive(&parts)
	debug.SetMemoryLimit(config.SoftMemoryLimit() + ballast)

	db, err := store.Open(ctx, s.Storage.config(), logger)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", chosen.Listen)
	if err != nil {
		return err
	}
	if config.Token, err = s.token(ctx, listener.Addr(), db, logger); err != nil {
		return err
	}

	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	service, err := server.New(ctx, config, db, logger, registry)
	if err != nil {
		return err
	}
	logger.Info("serving", "url", "http://"+listener.Addr().String(), "workers", s.Workers, "token_needed", config.Token != "")
	return service.Serve(ctx, listener, s.Grace)
}

// token never leaves a service open to the network by accident.
func (s *serve) token(ctx context.Context, address net.Addr, db *store.Store, logger *slog.Logger) (string, error) {
	if tcp, ok := address.(*net.TCPAddr); s.Token != "" || s.NoAuth || ok && tcp.IP.IsLoopback() {
		return s.Token, nil
	}
	token, err := db.Token(ctx)
	if err == nil {
		logger.Warn("listening beyond loopback, so requests need this bearer token; --token or --no-auth replaces it", "token", token)
	}
	return token, err
}

func (b *backup) Run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	return store.Backup(ctx, b.Storage.config(), b.File)
}

func (notices) Run() error {
	_, err := io.WriteString(os.Stdout, licenses.Notices)
	return err
}

func (healthcheck) Run(chosen *commands) error {
	host, port, err := net.SplitHostPort(chosen.Listen)
	if err != nil {
		return err
	}
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+net.JoinHostPort(host, port)+"/readyz", nil)
	if err != nil {
		return err
	}
	request.Host = "localhost"
	// The default transport would follow proxy variables.
	reply, err := new(http.Transport).RoundTrip(request)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		return fmt.Errorf("not ready: %s", reply.Status)
	}
	return nil
}
