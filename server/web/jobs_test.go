package web_test

import (
	"testing"

	"github.com/chromedp/chromedp"
)

func TestSimulateRefusesBadNumbersPlainly(t *testing.T) {
	b := openTab(t, serve(t).URL+"/#simulate")
	for value, want := range map[string]string{"0": "at least 1", "": "whole number", "many": "whole number", "2.5": "whole number", "1e30": "whole number"} {
		b.fill("rounds", value)
		b.press("#simulate-form .primary")
		b.await("#rounds + .error", want)
	}
	b.fill("rounds", "1000")
	b.press("#simulate-form .primary")
	b.await("#simulate-result .legend", "upper bound")
	b.picture("simulate")
}

func TestAReloadFindsItsJobAndShortWorkGoesAhead(t *testing.T) {
	s := serve(t, "--workers", "2")
	b := openTab(t, s.URL+"/#simulate")
	b.fill("rounds", "10000000")
	b.fill("game-timeout", "600")
	b.press("#simulate-form .primary")
	b.await(`progress:not([value="0"])`, "")
	b.load(chromedp.Reload())
	b.await(`progress:not([value="0"])`, "")
	b.until(`rounds.value === "10000000"`)

	b.view("regret")
	b.press("[data-example=doses]")
	b.await("#regret-result strong", dosesRegret)
	b.load(chromedp.Reload())
	b.await("#regret-result strong", dosesRegret)
	b.until(`table.value.startsWith("dose") && count.value === "animals"`)

	b.view("simulate")
	b.press("#simulate-result progress + button")
	b.awaitIdle()
	s.awaitMetric("regretd_pool_busy_workers 0")
}
