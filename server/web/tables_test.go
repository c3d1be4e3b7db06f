package web_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"
)

const (
	doses = "dose,n\n0,5\n1,5\n2,5\n3,5\n"
	// dosesRegret begins the regret of doses, summed over every count vector in 128-bit arithmetic.
	dosesRegret = "3.48666464"
	// soils has an odds ratio of (17/8) / (5/20) = 8.5 for sand.
	soils = "soil,outcome,plants\nclay,died,20\nclay,grew,5\nsand,died,8\nsand,grew,17\n"
)

// visits returns a table in which minutes and device make a purchase likely.
func visits(rows int) string {
	draw, text := rand.New(rand.NewPCG(1, 2)), new(strings.Builder)
	text.WriteString("visitor_id,device,minutes,bought\n")
	for i := range rows {
		device, minutes := draw.IntN(2), 10*draw.Float64()
		bought := draw.Float64() < 1/(1+math.Exp(3-0.4*minutes-float64(device)))
		fmt.Fprintf(text, "v%d,%s,%.2f,%s\n", i, []string{"laptop", "phone"}[device], minutes, map[bool]string{false: "no", true: "yes"}[bought])
	}
	return text.String()
}

func TestExamplesShowEachTableView(t *testing.T) {
	b := openTab(t, serve(t).URL)
	b.press("[data-example=seedlings]")
	b.await("#fit-result .bars", "soil=sand")
	b.click("#fit-result summary", "What the words mean")
	b.await("#fit-result .glossary", "odds ratio")
	b.click("#fit-result summary", "What the words mean")
	b.picture("fit")

	b.view("select")
	b.submitTable()
	b.await("#select-result h2", "soil:water")
	for _, title := range []string{"Odds ratios", "Inclusion probabilities", "Code length"} {
		b.await("#select-result h3", title)
	}
	b.picture("select")
	b.fill("candidates", "soil + light\nsoil * water")
	b.submitTable()
	b.await("#select-result summary", "All 2 models")

	b.view("regret")
	b.press("[data-example=doses]")
	b.await("#regret-result strong", dosesRegret)
	b.awaitIdle()
	b.await("#regret-result .plot", "1,000")
	b.picture("regret")
}

func TestRolesAreSuggestedAndMustBeConfirmed(t *testing.T) {
	b := openTab(t, serve(t).URL)
	b.fill("table", soils+"sand,,1\n")
	b.submitTable()
	b.await("#roles-question .error", "confirm")
	b.until(`label.value === "outcome" && count.value === "plants"`)
	b.picture("roles")
	b.confirmRoles()
	b.submitTable()
	b.await("#fit-result .bars", "8.5 (")

	b.run(`URL.createObjectURL = (blob) => { blob.text().then((text) => (window.saved = text)); return "#fit" }; HTMLAnchorElement.prototype.click = () => {}; null`)
	b.click("button", "Download predictions")
	b.until(`/^"p_died","p_grew"\r\n0\.3(2|19)\d*,0\.6(8|79)\d*\r\n$/.test(window.saved)`)
	b.click("button", "Download fitted")
	b.until(`window.saved.split("\r\n").length === 6`)

	b.fill("formula", "outcome ~ 1")
	b.await("#fit-result.outdated", "")
	b.submitTable()
	b.await("#fit-result:not(.outdated) h2", "intercept alone")
	b.fill("formula", "outcome ~ soil +* 2")
	b.submitTable()
	b.await("#formula + .error", "")
}

func TestUntickingAColumnKeepsTheChecksOnTheRest(t *testing.T) {
	b := openTab(t, serve(t).URL+"/#regret")
	b.fill("table", visits(200))
	b.confirmRoles()
	b.click("#terms label", "visitor_id")
	b.click("#terms label", "minutes")
	for _, formula := range []string{"", ". + device"} {
		b.fill("formula", formula)
		b.submitTable()
		b.await("#table + .error", "visitor_id")
	}
}

func TestCopiedCommandsGiveThePagesNumber(t *testing.T) {
	b := openTab(t, serve(t).URL+"/#regret")
	long := strings.ReplaceAll(doses, ",", "\t") + strings.Repeat("3\t0\n", 50_000)
	for i, run := range []struct{ table, timeout string }{{doses, ""}, {doses, "90"}, {long, ""}} {
		b.fill("table", run.table)
		b.fill("timeout", run.timeout)
		if i == 0 {
			b.confirmRoles()
		}
		b.submitTable()
		b.await("#regret-result:not(.outdated) strong", dosesRegret)
		b.expectFromCurl("regret", t.TempDir(), `"regret":`+dosesRegret)
	}
}

func TestAGuessIsNotShownAsAnEstimate(t *testing.T) {
	b := openTab(t, serve(t).URL+"/#regret")
	b.fill("table", visits(2000))
	b.fill("timeout", "0.05")
	b.confirmRoles()
	b.run(`{ const real = fetch; window.fetch = (path, init) => real(path, init).then(async (reply) =>
		new Response((await reply.text()).replace(/"method":"\w+"/, '"method":"bounds"'), reply)) } null`)
	b.submitTable()
	b.await("#regret-result strong", " to ")
	b.await("#regret-result .legend", "proven range")
	b.until(`document.querySelectorAll("#regret-result circle").length === 0`)
}

func TestFilesAreReadAsTheyWereSaved(t *testing.T) {
	b := openTab(t, serve(t).URL)
	b.open("latin.csv", []byte("d\xf6se;n\n0,5;5\n1;5\n"))
	b.await(".error", "charset")
	b.fill("charset", "windows-1252")
	b.await("#terms", "döse")

	book := excelize.NewFile()
	for i, row := range [][]any{{"Soil (clay, sand)", "pH, at sowing", "outcome", "plants"},
		{"clay", 6, "died", 20}, {"clay", 6, "grew", 5}, {"sand", 7, "died", 8}, {"sand", 7, "grew", 17}} {
		must(t, book.SetSheetRow("Sheet1", fmt.Sprint("A", i+1), &row))
	}
	content, err := book.WriteToBuffer()
	must(t, err)
	folder := b.open("it's a trial.xlsx", content.Bytes())
	b.click("#terms label", "pH, at sowing")
	b.confirmRoles()
	b.submitTable()
	b.await("#fit-result .bars", "8.5 (")
	b.expectFromCurl("fit", folder, `"rounds":50`)

	b.open("large.csv", []byte(visits(50_000)))
	b.await("#terms", "minutes")
	b.until(`!table.readOnly && table.value === ""`)
	b.fill("table", doses)
	b.await("#terms", "dose")
	b.until(`opened.textContent === ""`)
}

func TestNamesStayTextAndTheTokenCanBeEnteredLater(t *testing.T) {
	const name = `<img src=x onerror=alert(1)>'$(exit 1)`
	b := openTab(t, serve(t, "--token", "secret").URL+"/#regret")
	b.fill("table", strings.Replace(doses, "dose", name, 1))
	b.click("dialog button", "Cancel")
	b.press("#token-needed button")
	for _, token := range []string{"wrong", "secret"} {
		if b.await("dialog", "needs a token"); token == "secret" {
			b.await("#token-refused", "")
		}
		b.fill("token", token)
		b.click("dialog button", "Continue")
	}
	b.await("#terms", name)
	b.confirmRoles()
	b.fill("tolerance", "much")
	b.submitTable()
	b.await("#tolerance + .error", "much")
	b.fill("tolerance", "")
	b.submitTable()
	b.await("#regret-result strong", dosesRegret)
	b.expectFromCurl("regret", t.TempDir(), `"regret":`+dosesRegret)

	b.fill("table", strings.Replace(doses, "dose", name, 1)+"4,many\n")
	b.submitTable()
	b.await(".error", "many")
	b.until(`document.querySelectorAll("main img").length === 0 && document.getElementById("token-needed").hidden`)
}
