package web_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/regretd/regretd/server/launch"
)

// proxy returns a server that passes requests to a service, unless intercept answers them.
func proxy(s service, intercept func(w http.ResponseWriter, r *http.Request) bool) *httptest.Server {
	target, err := url.Parse(s.URL)
	must(s.t, err)
	forward := httputil.NewSingleHostReverseProxy(target)
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !intercept(w, r) {
			forward.ServeHTTP(w, r)
		}
	}))
	s.t.Cleanup(front.Close)
	return front
}

func TestAHungServiceIsShown(t *testing.T) {
	var hung sync.RWMutex
	front := proxy(serve(t), func(http.ResponseWriter, *http.Request) bool {
		hung.RLock()
		defer hung.RUnlock()
		return false
	})
	b := openTab(t, front.URL+"/#streams")
	b.await("#stream-list", "none yet")
	func() {
		hung.Lock()
		defer hung.Unlock()
		b.await("#silence", "not answering")
	}()
	b.until("silence.hidden")
}

func TestPageAndReferenceWorkBehindNginxUnderAPrefix(t *testing.T) {
	directives, err := os.ReadFile("../../deploy/nginx.conf")
	must(t, err)
	root := launch.Nginx(t, string(directives), serve(t).URL) + "/regretd/"
	b := openTab(t, root+"#regret")
	b.press("[data-example=doses]")
	b.await("#regret-result strong", dosesRegret)
	b.expectFromCurl("regret", t.TempDir(), `"regret":`+dosesRegret)

	b = openTab(t, root+"docs/")
	b.click(".opblock-summary-control", "/predict")
	b.click(".try-out__btn", "Try it out")
	b.await(".opblock select", "x-ndjson")
	b.run(`{ const types = document.querySelector(".opblock select[aria-label='Request content type']"); types.value = "application/x-ndjson";
		types.dispatchEvent(new Event("change", {bubbles: true})) } null`)
	b.until(`document.querySelector(".opblock textarea").value.includes('"sex": "male"')`)
	b.click("button.execute", "Execute")
	b.await(".live-responses-table", `"forecast":`)
}

// smokeScript uses the page, and posts what it then shows.
const smokeScript = `
const shown = async (selector) => {
  while (!document.querySelector(selector)) await new Promise((resolve) => setTimeout(resolve, 50));
  return document.querySelector(selector).textContent;
};
const report = (text) => fetch("smoke", { method: "POST", body: text });
addEventListener("error", (event) => report(event.message));
addEventListener("unhandledrejection", (event) => report(String(event.reason)));
document.querySelector("[data-example=doses]").click();
const odds = await shown("#fit-result .bars");
location.hash = "regret";
await shown('[data-view=regret]:not([hidden])');
document.querySelector("#table-form .primary").click();
await shown("#regret-result .plot svg");
location.hash = "streams";
report([odds, await shown("#regret-result strong"), await shown("#stream-list .hint")].join());`

// Firefox needs no driver: the proxy adds a script to the page.
func TestFirefoxRunsThePage(t *testing.T) {
	firefox := need(t, "firefox-esr")
	page, err := os.ReadFile("index.html")
	must(t, err)
	reports := make(chan string, 16)
	front := proxy(serve(t), func(w http.ResponseWriter, r *http.Request) bool {
		switch {
		case r.URL.Host != "": // Firefox's own traffic goes no further.
			w.WriteHeader(http.StatusForbidden)
		case r.URL.Path == "/":
			_, _ = w.Write(bytes.Replace(page, []byte("</head>"), []byte(`<script type="module">`+smokeScript+`</script></head>`), 1))
		case r.URL.Path == "/smoke":
			text, _ := io.ReadAll(r.Body)
			reports <- string(text)
		default:
			return false
		}
		return true
	})
	profile, port := t.TempDir(), front.URL[strings.LastIndex(front.URL, ":")+1:]
	settings := fmt.Sprintf(`user_pref("network.proxy.type", 1); user_pref("network.proxy.failover_direct", false);
		user_pref("network.proxy.http", "127.0.0.1"); user_pref("network.proxy.http_port", %[1]s);
		user_pref("network.proxy.ssl", "127.0.0.1"); user_pref("network.proxy.ssl_port", %[1]s);
		user_pref("network.proxy.allow_bypass", false); user_pref("network.connectivity-service.enabled", false);`, port)
	must(t, os.WriteFile(filepath.Join(profile, "user.js"), []byte(settings), 0o600))
	browser := exec.Command(firefox, "--headless", "--no-remote", "--profile", profile, front.URL)
	browser.Env = append(os.Environ(), "HOME="+profile)
	// Its child processes share the pipe, so Wait also waits for them.
	browser.Stderr, browser.WaitDelay = io.MultiWriter(), 20*time.Second
	must(t, browser.Start())
	t.Cleanup(func() {
		_ = browser.Process.Kill()
		_ = browser.Wait()
	})
	select {
	case report := <-reports:
		if !strings.HasPrefix(report, "dose") || !strings.Contains(report, dosesRegret) || !strings.Contains(report, "none yet") {
			t.Errorf("Firefox showed: %s", report)
		}
	case <-time.After(2 * time.Minute):
		t.Error("Firefox never finished")
	}
}
