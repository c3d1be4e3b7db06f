package web_test

import (
	"fmt"
	"net/http"
	"net/url"
	"testing"

	"github.com/chromedp/chromedp"
)

func TestAStreamIsMadeAndTaughtFromThePage(t *testing.T) {
	s := serve(t)
	b := openTab(t, s.URL+"/#streams")
	b.await("#stream-list", "none yet")
	b.view("teach")
	b.open("visits.csv", []byte(visits(12_000)))
	b.confirmRoles()
	b.fill("stream", "visits")
	b.picture("teach")
	b.submitTable()
	b.await("#streams-result .card:first-child .recent", "less loss than the base rate")
	b.await("#streams-result h3", "Regret over the last 10,000 rounds")
	b.await("#streams-result h3", "Calibration")
	b.await("#streams-result .bars", "minutes")
	b.picture("streams")

	b.click("button", "Teach it a table")
	b.submitTable()
	b.await(".streams", "24,000 rounds")
}

func TestStreamsAreSearchedAndOpenInView(t *testing.T) {
	const name = `shop <img src=x onerror=alert(1)>`
	s := serve(t)
	for i := range 60 {
		s.send(http.MethodPut, fmt.Sprint("/streams/s", i), "application/json", "{}")
	}
	s.send(http.MethodPut, "/streams/"+url.PathEscape(name), "application/json", `{"classes": ["no", "yes"], "a": 0.5, "ignore": ["visitor_id"]}`)
	b := openTab(t, s.URL+"/#streams")
	b.do(chromedp.EmulateViewport(375, 500))
	b.click(".streams a", "s59")
	b.await("#streams-result h2", "s59")
	b.until(`((top) => top >= 0 && top < innerHeight)(document.querySelector("#streams-result h2").getBoundingClientRect().top)`)

	b.fill("stream-search", "shop")
	b.until(`document.querySelectorAll(".streams a").length === 1`)
	b.click(".streams a", name)
	b.await("#streams-result .empty", "learned a round")
	s.send(http.MethodPost, "/predict?label=bought&stream="+url.QueryEscape(name), "text/csv", visits(300))
	b.await("#streams-result .legend", "guaranteed bound")
	b.until(`document.querySelectorAll("main img").length === 0`)
}

func TestCalibrationBarsAreWilsonIntervals(t *testing.T) {
	b := openTab(t, serve(t).URL)
	b.run(`void import("./static/streamplots.js").then((plots) => document.body.append(plots.calibrationPlot({ calibration:
		[{ forecast: 0.1, observed: 0, count: 10 }, { forecast: 0.4, observed: 0.3, count: 50 }, { forecast: 0.9, observed: 1, count: 4 }] })))`)
	// The limits are those of R's prop.test with correct = FALSE.
	for _, want := range []string{"0 (0 to 0.2775)", "0.3 (0.191 to 0.4375)", "1 (0.5101 to 1)"} {
		b.await("body > figure", want)
	}
	b.until(`[...document.querySelectorAll("body > figure .blue .whisker")].filter((line) => line.y1.baseVal.value > line.y2.baseVal.value).length === 3`)
}
