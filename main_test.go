package main

import (
	"debug/buildinfo"
	"io"
	"net"
	"net/http"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/regretd/regretd/api"
	"github.com/regretd/regretd/server/launch"
	"github.com/regretd/regretd/server/store/storetest"
)

var must = storetest.Must

func TestTheProgram(t *testing.T) {
	program, err := launch.Build(t.TempDir())
	must(t, err)
	data := t.TempDir()

	// visit starts the program, and returns the token that it logged and the status
	// of a request that carries none.
	visit := func(t *testing.T, variables ...string) (token string, status int) {
		command := launch.Command(program, "--data", data)
		command.Env = append(command.Env, variables...)
		service, err := launch.Start(command, io.Discard)
		must(t, err)
		defer func() { must(t, service.Stop(syscall.SIGTERM)) }()
		address, err := url.Parse(service.URL)
		must(t, err)
		must(t, launch.Command(program, "healthcheck", "--listen", address.Host).Run())
		reply, err := http.Get("http://" + net.JoinHostPort("127.0.0.1", address.Port()) + "/streams")
		must(t, err)
		defer reply.Body.Close()

		if _, err := launch.Serve(program, "--data", data); err == nil || !strings.Contains(err.Error(), "in use") {
			t.Errorf("a second process on the same folder: %v", err)
		}
		return regexp.MustCompile(`"token":"[^"]+"`).FindString(service.Greeting), reply.StatusCode
	}

	t.Run("the token rule", func(t *testing.T) {
		const local, everywhere = "REGRETD_LISTEN=127.0.0.1:0", "REGRETD_LISTEN=:0"
		made, _ := visit(t, everywhere)
		for _, c := range []struct {
			variables []string
			logged    string
			status    int
		}{
			{[]string{local}, "", http.StatusOK},
			{[]string{local, "REGRETD_TOKEN=mine"}, "", http.StatusUnauthorized},
			{[]string{everywhere}, made, http.StatusUnauthorized},
			{[]string{everywhere, "REGRETD_NO_AUTH=true"}, "", http.StatusOK},
		} {
			if token, status := visit(t, c.variables...); made == "" || token != c.logged || status != c.status {
				t.Errorf("%v: logged %q and answered %d", c.variables, token, status)
			}
		}
	})
	t.Run("a backup of a running service opens whole", func(t *testing.T) {
		original, err := launch.Serve(program, "--data", data)
		must(t, err)
		defer func() { must(t, original.Stop(syscall.SIGTERM)) }()
		client, err := api.NewClientWithResponses(original.URL)
		must(t, err)
		_, err = client.CreateStreamWithResponse(t.Context(), "kept", api.StreamSettings{})
		must(t, err)

		copied := t.TempDir()
		must(t, launch.Command(program, "backup", "--data", data, filepath.Join(copied, "regretd.db")).Run())
		restored, err := launch.Serve(program, "--data", copied)
		must(t, err)
		defer func() { must(t, restored.Stop(syscall.SIGTERM)) }()
		client, err = api.NewClientWithResponses(restored.URL)
		must(t, err)
		if got, err := client.GetStreamWithResponse(t.Context(), "kept"); err != nil || got.JSON200 == nil {
			t.Errorf("the copy lacks the stream: %v", err)
		}
	})
	t.Run("the notices name every linked module", func(t *testing.T) {
		printed, err := launch.Command(program, "licenses").Output()
		must(t, err)
		info, err := buildinfo.ReadFile(program)
		must(t, err)
		for _, module := range info.Deps {
			if !strings.Contains(string(printed), "\n"+module.Path+"@"+module.Version+"\n") {
				t.Errorf("%s is missing; run go generate ./server/licenses", module.Path)
			}
		}
		if !strings.Contains(string(printed), "Mozilla Public License Version 2.0") {
			t.Error("River's licence is missing")
		}
	})
	t.Run("the version", func(t *testing.T) {
		if printed, err := launch.Command(program, "--version").Output(); err != nil || !regexp.MustCompile(`^regretd \S+ \(go`).Match(printed) {
			t.Errorf("got %q, %v", printed, err)
		}
	})
	t.Run("bad settings", func(t *testing.T) {
		for _, args := range [][]string{{"--workers", "0"}, {"--token", "t", "--no-auth"}} {
			if _, err := launch.Serve(program, append(args, "--data", data)...); err == nil || !strings.Contains(err.Error(), args[0]) {
				t.Errorf("%v: %v", args, err)
			}
		}
	})
}
