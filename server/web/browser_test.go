package web_test

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/regretd/regretd/server/launch"
	"github.com/regretd/regretd/server/store/storetest"
)

var (
	screenshots = flag.String("screenshots", "", "a folder for pictures of the page")
	patience    = flag.Duration("patience", time.Minute, "how long to wait for the page to show something")
)

var (
	must     = storetest.Must
	buildDir string
	build    = sync.OnceValues(func() (string, error) { return launch.Build(buildDir) })
)

func TestMain(m *testing.M) {
	var err error
	if buildDir, err = os.MkdirTemp("", "regretd-page"); err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(buildDir)
	m.Run()
}

// need returns the path of a program. Without it the test is skipped, except in CI.
func need(t *testing.T, name string) string {
	t.Helper()
	if testing.Short() {
		t.Skip("the page's tests are not short")
	}
	path, err := exec.LookPath(name)
	if err != nil && os.Getenv("CI") == "" {
		t.Skipf("this needs %s on the PATH", name)
	}
	must(t, err)
	return path
}

// A service is the real program, running until the test ends.
type service struct {
	*launch.Process
	t *testing.T
}

func serve(t *testing.T, flags ...string) service {
	t.Helper()
	need(t, "go")
	program, err := build()
	must(t, err)
	process, err := launch.Serve(program, append([]string{"--data", t.TempDir()}, flags...)...)
	must(t, err)
	t.Cleanup(func() { _ = process.Stop(os.Kill) })
	return service{process, t}
}

// send makes a request that must succeed, with the token that some tests set.
func (s service) send(method, path, contentType, body string) string {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.URL+path, strings.NewReader(body))
	must(s.t, err)
	request.Header = http.Header{"Content-Type": {contentType}, "Authorization": {"Bearer secret"}}
	response, err := http.DefaultClient.Do(request)
	must(s.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode >= http.StatusMultipleChoices {
		s.t.Fatalf("%s %s: %d %.300s %v", method, path, response.StatusCode, text, err)
	}
	return string(text)
}

func (s service) awaitMetric(line string) {
	s.t.Helper()
	storetest.Eventually(s.t, line, func() bool { return strings.Contains(s.send(http.MethodGet, "/metrics", "", ""), "\n"+line+"\n") })
}

// A tab is the page in a real browser.
type tab struct {
	t   *testing.T
	ctx context.Context
}

func openTab(t *testing.T, address string) tab {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(need(t, "chromium")), chromedp.WSURLReadTimeout(time.Minute),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	b := tab{t, ctx}
	b.load(chromedp.EmulateViewport(1280, 800), chromedp.Navigate(address))
	t.Cleanup(func() {
		if faults := b.run("faults.join()"); faults != "" {
			t.Errorf("the page met: %s", faults)
		}
	})
	return b
}

// load takes steps that load the page, and then begins to record its faults.
func (b tab) load(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	b.do(steps...)
	b.run(`window.faults = []; for (const type of ["error", "unhandledrejection", "securitypolicyviolation"])
		addEventListener(type, (e) => faults.push(type + ": " + (e.message ?? e.reason ?? e.violatedDirective)))`)
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	must(b.t, chromedp.Do(b.ctx, steps...))
}

// run returns the value of a script as text.
func (b tab) run(script string) string {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[any](script+" ?? ''"))
	must(b.t, err)
	return fmt.Sprint(value)
}

// literal writes a text as JavaScript.
func literal(text string) []byte {
	quoted, _ := json.Marshal(text)
	return quoted
}

// until waits for a script to be true.
func (b tab) until(script string) {
	b.t.Helper()
	for end := time.Now().Add(*patience); time.Now().Before(end); time.Sleep(30 * time.Millisecond) {
		if b.run("("+script+")") == "true" {
			return
		}
	}
	b.t.Fatalf("this never held: %s\nThe page says: %.3000s %s", script, b.run(`[...document.querySelectorAll(".error, .result, textarea, .live-responses-table")].map((e) => e.value ?? e.innerText).join(" ").replace(/\s+/g, " ")`), b.run("faults.join()"))
}

// await waits for a visible element that holds some text.
func (b tab) await(selector, text string) {
	b.t.Helper()
	b.until(fmt.Sprintf(`[...document.querySelectorAll(%q)].some((e) => e.checkVisibility() && e.textContent.includes(%s))`, selector, literal(text)))
}

func (b tab) awaitIdle() {
	b.t.Helper()
	b.await("body:not(:has(progress))", "")
}

func (b tab) fill(id, value string) {
	b.t.Helper()
	b.run(fmt.Sprintf(`{ const input = document.getElementById(%q); input.value = %s;
		input.dispatchEvent(new Event("input", {bubbles: true})) } null`, id, literal(value)))
}

// press works a control by keyboard.
func (b tab) press(selector string) {
	b.t.Helper()
	b.await(selector, "")
	b.do(chromedp.Focus(chromedp.CSS(selector)), chromedp.KeyEvent(kb.Enter))
}

// click clicks the visible element that holds some text.
func (b tab) click(selector, text string) {
	b.t.Helper()
	b.await(selector, text)
	b.run(fmt.Sprintf(`[...document.querySelectorAll(%q)].find((e) => e.checkVisibility() && e.textContent.includes(%s)).click()`, selector, literal(text)))
}

// view opens a view by its link.
func (b tab) view(name string) {
	b.t.Helper()
	b.press(fmt.Sprintf(`a[href="#%s"]`, name))
	b.await(fmt.Sprintf(`.intro[data-view=%s]`, name), "")
}

func (b tab) confirmRoles() {
	b.t.Helper()
	b.press("#roles-question button")
}

func (b tab) submitTable() {
	b.t.Helper()
	b.press("#table-form .primary")
}

// open gives the page a file, and returns its folder.
func (b tab) open(name string, content []byte) string {
	b.t.Helper()
	path := filepath.Join(b.t.TempDir(), name)
	must(b.t, os.WriteFile(path, content, 0o600))
	b.do(chromedp.SetUploadFiles(chromedp.CSS("#file"), []string{path}))
	b.await("#opened", name)
	return filepath.Dir(path)
}

// expectFromCurl runs a view's command in a folder, as copied, and checks its output.
func (b tab) expectFromCurl(view, folder, want string) {
	b.t.Helper()
	b.click("#"+view+"-result summary", "curl")
	b.await("#"+view+"-result .curl", "curl")
	shell := exec.CommandContext(b.t.Context(), "sh")
	command := b.run(fmt.Sprintf(`document.querySelector("#%s-result .curl").textContent`, view))
	shell.Dir, shell.Stdin, shell.Env = folder, strings.NewReader(command), []string{"PATH=" + os.Getenv("PATH"), "REGRETD_TOKEN=secret"}
	if out, err := shell.CombinedOutput(); !strings.Contains(string(out), want) {
		b.t.Errorf("%.600s gave %.600s, %v; want %s", command, out, err, want)
	}
}

// picture checks that the view fits a phone, and saves it at both sizes if asked to.
func (b tab) picture(name string) {
	b.t.Helper()
	for _, width := range []int64{375, 1280} {
		b.do(chromedp.EmulateViewport(width, 800), chromedp.Sleep(150*time.Millisecond))
		if b.run("document.documentElement.scrollWidth > innerWidth") != "false" {
			b.t.Errorf("%s scrolls sideways at %d pixels", name, width)
		}
		if *screenshots != "" {
			b.run("document.activeElement.blur()")
			image, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
			must(b.t, err)
			must(b.t, os.WriteFile(filepath.Join(*screenshots, fmt.Sprintf("%s-%d.png", name, width)), image, 0o600))
		}
	}
}
