package server

import (
	"context"
	"flag"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

var screenshots = flag.String("screenshots", "", "a folder for pictures of the page")

// A tab is the page in a real browser.
type tab struct {
	t   *testing.T
	ctx context.Context
}

func openTab(t *testing.T, address string) tab {
	program, err := exec.LookPath("chromium")
	if err != nil || testing.Short() {
		t.Skip("the page's tests need chromium on the PATH, and are not short")
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program), chromedp.WSURLReadTimeout(time.Minute),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	b := tab{t, ctx}
	b.do(chromedp.EmulateViewport(1280, 800), chromedp.Navigate(address))
	b.run(`window.faults = []; for (const type of ["error", "unhandledrejection", "securitypolicyviolation"])
		addEventListener(type, (e) => faults.push(type + ": " + (e.message ?? e.reason ?? e.violatedDirective)))`)
	t.Cleanup(func() {
		if faults := b.run("faults.join()"); faults != "" {
			t.Errorf("the page met: %s", faults)
		}
	})
	return b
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

// await waits for a visible element that holds some text.
func (b tab) await(selector, text string) {
	b.t.Helper()
	script := fmt.Sprintf(`[...document.querySelectorAll(%q)].some((e) => e.checkVisibility() && e.textContent.includes(%s))`, selector, mustJSON(text))
	for end := time.Now().Add(time.Minute); time.Now().Before(end); time.Sleep(30 * time.Millisecond) {
		if b.run(script) == "true" {
			return
		}
	}
	b.t.Fatalf("%s never showed %q. The page says: %s %s", selector, text, b.run("document.body.innerText"), b.run("faults.join()"))
}

func (b tab) awaitIdle() {
	b.t.Helper()
	b.await("body:not(:has(progress))", "")
}

func (b tab) fill(id, value string) {
	b.t.Helper()
	b.run(fmt.Sprintf(`{ const input = document.getElementById(%q); input.value = %s;
		for (const type of ["input", "change"]) input.dispatchEvent(new Event(type)) } null`, id, mustJSON(value)))
}

// press works a control by keyboard.
func (b tab) press(selector string) {
	b.t.Helper()
	b.await(selector, "")
	b.do(chromedp.Focus(chromedp.CSS(selector)), chromedp.KeyEvent(kb.Enter))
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

func TestPageShowsEachView(t *testing.T) {
	s := start(t, Config{})
	b := openTab(t, s.url)
	b.press("[data-example=doses]")
	b.await("#regret-result strong", "3.48666464")
	b.awaitIdle()
	b.await("#regret-result .plot", "1,000")
	b.picture("regret")

	b.press(`nav a[href="#select"]`)
	b.await("h2", "Which features")
	b.press("[data-example=seedlings]")
	b.await("#select-result h2", "soil:water")
	b.await("#select-result .bars", "soil")
	b.picture("select")

	b.press(`nav a[href="#simulate"]`)
	b.fill("rounds", "0")
	b.press("#simulate-form .primary")
	b.await("#rounds + .error", "at least 1")
	b.fill("rounds", "1000")
	b.press("#simulate-form .primary")
	b.await("#simulate-result .legend", "upper bound")
	b.picture("simulate")

	b.fill("rounds", "10000000")
	b.press("#simulate-form .primary")
	b.await(`progress:not([value="0"])`, "")
	b.press("progress + button")
	b.awaitIdle()
	s.awaitMetric("regretd_pool_busy_workers 0")
	if strings.Count(s.log.String(), `"method":"DELETE"`) != 1 {
		t.Error("the job was not cancelled")
	}

	s.send(http.MethodPut, "/streams/clicks", jsonType, `{"classes": ["skipped", "clicked"], "a": 0.5}`).expect(http.StatusCreated)
	b.press(`nav a[href="#streams"]`)
	b.press(".streams a")
	b.await("#streams-result .empty", "learned a round")
	s.send(http.MethodPost, "/predict?stream=clicks", ndjsonType, toyRounds(500).lines()).expect(http.StatusOK)
	b.await("#streams-result .legend", "guaranteed bound")
	b.await("#streams-result .bars", "device=phone")
	b.await(".streams", "500 rounds")
	b.picture("streams")
}

func TestPageKeepsNamesAsTextAndAsksForTheToken(t *testing.T) {
	const name = `<img src=x onerror=alert(1)>'$(exit 1)`
	s := start(t, Config{Token: "secret"})
	s.send(http.MethodPut, "/streams/"+url.PathEscape(name), jsonType, "{}", "Authorization", "Bearer secret").expect(http.StatusCreated)
	b := openTab(t, s.url)

	b.fill("table", strings.Replace(dosesCSV, "dose", name, 1))
	for _, token := range []string{"wrong", "secret"} {
		b.await("dialog", "needs a token")
		if token == "secret" {
			b.await("#token-refused", "")
		}
		b.do(chromedp.KeyEvent(token + kb.Enter))
	}
	b.await("#terms", name)
	b.fill("count", "n")
	b.fill("tolerance", "much")
	b.press("#table-form .primary")
	b.await("#tolerance + .error", "much")
	b.fill("tolerance", "")
	b.fill("interactions", name)
	b.press("#table-form .primary")
	b.await("#regret-result strong", "3.48666464")

	shell := exec.CommandContext(t.Context(), "sh", "-c", b.run(`document.querySelector("#regret-result .curl").textContent`))
	shell.Env = []string{"PATH=" + os.Getenv("PATH"), "REGRETD_TOKEN=secret"}
	if out, err := shell.Output(); !strings.Contains(string(out), `"regret":3.48666464`) {
		t.Errorf("%v gave %s, %v", shell.Args, out, err)
	}

	b.fill("table", "dose,n\n1,5\n2,many\n")
	b.press("#table-form .primary")
	b.await("#table + .error", "many")

	b.press(`nav a[href="#streams"]`)
	b.press(".streams a")
	b.await("#streams-result h2", name)
	if b.run(`document.querySelectorAll("main img").length`) != "0" {
		t.Error("a name became markup")
	}
}

func TestPageOpensAFileInItsCharset(t *testing.T) {
	path := filepath.Join(t.TempDir(), "table.csv")
	must(t, os.WriteFile(path, []byte("d\xf6se;n\n0,5;5\n1;5\n"), 0o600))
	b := openTab(t, start(t, Config{}).url)
	b.do(chromedp.SetUploadFiles(chromedp.CSS("#file"), []string{path}))
	b.await("#charset + .error", "table.csv")
	b.fill("charset", "windows-1252")
	b.await("#terms", "döse")
}

func TestReferenceListsTheRoutes(t *testing.T) {
	b := openTab(t, start(t, Config{}).url+"/docs")
	b.await(".opblock-summary", "/streams/{name}/regret")
}
