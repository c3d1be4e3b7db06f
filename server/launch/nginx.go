package launch

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// nginxConfig keeps every file in nginx's prefix folder, and changes no other default.
const nginxConfig = `
daemon off;
master_process off;
pid nginx.pid;
events {}
http {
	access_log off;
	client_body_temp_path body;
	proxy_temp_path proxy;
	fastcgi_temp_path fastcgi;
	uwsgi_temp_path uwsgi;
	scgi_temp_path scgi;
	server {
		listen %s;
		%s
	}
}
`

// Nginx runs a real nginx until the test ends, and returns its URL. Its server
// block holds the directives, such as deploy/nginx.conf, with the URL
// http://127.0.0.1:8080 replaced by the service's. Without nginx the test is
// skipped, except in CI.
func Nginx(t testing.TB, directives, serviceURL string) string {
	t.Helper()
	program, err := exec.LookPath("nginx")
	if err != nil && os.Getenv("CI") != "true" {
		t.Skip("nginx is not installed")
	}
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	check(err)
	// nginx cannot report a port that the system chose, so one is borrowed for it.
	borrowed, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)
	check(borrowed.Close())
	address, dir := borrowed.Addr().String(), t.TempDir()
	config := filepath.Join(dir, "nginx.conf")
	check(os.WriteFile(config, fmt.Appendf(nil, nginxConfig, address, strings.ReplaceAll(directives, "http://127.0.0.1:8080", serviceURL)), 0o600))

	nginx := exec.Command(program, "-p", dir, "-c", config, "-e", "stderr")
	nginx.Stderr = t.Output()
	check(nginx.Start())
	t.Cleanup(func() {
		_ = nginx.Process.Kill()
		_ = nginx.Wait()
	})
	for end := time.Now().Add(10 * time.Second); ; time.Sleep(10 * time.Millisecond) {
		connection, err := net.Dial("tcp", address)
		if err == nil {
			check(connection.Close())
			return "http://" + address
		}
		if time.Now().After(end) {
			t.Fatalf("nginx did not start: %v", err)
		}
	}
}
