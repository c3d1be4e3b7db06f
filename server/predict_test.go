package server

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/regretd/regretd/api"
	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/server/duplex"
	"github.com/regretd/regretd/server/request"
)

type toyRound struct {
	Features map[string]any `json:"features"`
	Label    string         `json:"label"`
}

type toyTable []toyRound

func toyRounds(count int) toyTable {
	random := compute.Random(1, 0)
	rounds := make(toyTable, count)
	for i := range rounds {
		hour, device := float64(random.IntN(240))/10, random.IntN(3)
		label := "skipped"
		if random.Float64() < 1/(1+math.Exp(2.5-hour/8-float64(device)*0.6)) {
			label = "clicked"
		}
		rounds[i] = toyRound{map[string]any{"hour": hour, "device": []string{"desktop", "tablet", "phone"}[device]}, label}
	}
	return rounds
}

func (rounds toyTable) batch(settings map[string]any) map[string]any {
	settings["features"] = each(rounds, func(r toyRound) any { return r.Features })
	settings["labels"] = each(rounds, func(r toyRound) any { return r.Label })
	return settings
}

func (rounds toyTable) csv() string {
	return "hour,device,y\n" + strings.Join(each(rounds, func(r toyRound) string {
		return fmt.Sprintf("%v,%v,%s", r.Features["hour"], r.Features["device"], r.Label)
	}), "\n")
}

func (rounds toyTable) lines() string {
	return strings.Join(each(rounds, func(r toyRound) string { return string(mustJSON(r)) }), "")
}

const toyClasses = "classes=clicked,skipped"

func forecastsOfLines(r reply) [][]float64 {
	return each(decodedLines[api.ForecastLine](r), func(line api.ForecastLine) []float64 { return request.Value(line.Forecast) })
}

func TestForecastsDoNotDependOnTheTransport(t *testing.T) {
	// The longest reply is printed in more than one group of chunks.
	for strategy, count := range map[string]int{"adaptive": chunksAtOnce*chunkNumbers/2 + 100, "dirichlet": 300, "bayes": 20} {
		s, rounds := start(t, Config{}), toyRounds(count)
		want := decoded[api.Forecasts](s.post("/predict", string(mustJSON(rounds.batch(map[string]any{"strategy": strategy})))))
		s.send(http.MethodPut, "/streams/s", jsonType, `{"classes": ["clicked", "skipped"], "strategy": "`+strategy+`"}`).expect(http.StatusCreated)

		settings := "/predict?strategy=" + strategy + "&" + toyClasses
		lines := s.send(http.MethodPost, settings, ndjsonType, rounds.lines())
		first := decoded[api.Forecasts](s.send(http.MethodPost, "/predict?stream=s&label=y", csvType, rounds[:7].csv())).Forecasts
		rest := s.send(http.MethodPost, "/predict?stream=s", ndjsonType, rounds[7:].lines())
		for name, got := range map[string][][]float64{
			"CSV":       decoded[api.Forecasts](s.send(http.MethodPost, settings+"&label=y", csvType, rounds.csv())).Forecasts,
			"NDJSON":    forecastsOfLines(lines),
			"a stream":  append(first, forecastsOfLines(rest)...),
			"an export": forecastsOfLines(s.send(http.MethodPost, settings, ndjsonType, s.get("/streams/s/rounds").text)),
		} {
			if len(got) != count || string(mustJSON(got)) != string(mustJSON(want.Forecasts)) {
				t.Errorf("%s by %s differs from JSON", strategy, name)
			}
		}
		for _, r := range []reply{lines, rest} {
			if all := decodedLines[api.ForecastLine](r); math.Abs(*all[len(all)-1].Loss-want.Loss) > 1e-9*want.Loss {
				t.Errorf("%s: the last line's loss is %v, want %v", strategy, *all[len(all)-1].Loss, want.Loss)
			}
		}
	}
}

// converse opens an NDJSON request, and returns a function that sends text and reads a line.
func (s *service) converse(path string) (say func(string) string) {
	body, sender := io.Pipe()
	response, err := s.client.Do(s.request(s.t.Context(), http.MethodPost, path, ndjsonType, body))
	must(s.t, err)
	s.t.Cleanup(func() {
		sender.Close()
		response.Body.Close()
	})
	replies := bufio.NewReader(response.Body)
	return func(text string) string {
		_, _ = io.WriteString(sender, text) // The server may have stopped reading.
		line, _ := replies.ReadString('\n')
		return line
	}
}

func TestLinesAreAnsweredWhileTheRequestIsOpen(t *testing.T) {
	s := start(t, Config{Workers: 1})
	say := s.converse("/predict?strategy=dirichlet")
	for _, c := range []struct{ line, want string }{
		{`{"features": [1], "label": 1, "id": "<a>"}` + "\n" + `{"featu`, `{"forecast":[0.5,0.5],"loss":0.6931471805599453,"id":"`},
		{`res": [1]}` + "\r\n", `{"forecast":[0.25,0.75],"loss":0.6931471805599453}`},
		{`{"features": [1, 2], "label": 1}` + "\n", `{"error":{"detail":"line 3`},
	} {
		if got := say(c.line); !strings.HasPrefix(got, c.want) {
			t.Errorf("got %s, want %s…", got, c.want)
		}
		s.awaitMetric("regretd_pool_busy_workers 0")
	}
	if got := say(""); got != "" {
		t.Errorf("%s follows the error", got)
	}
}

func TestAClientThatSendsEverythingFirstGetsEveryReply(t *testing.T) {
	// Both directions are far past what the sockets can buffer.
	const good, classes = 60_000, 20
	line := `{"features":[1],"label":1}` + strings.Repeat(" ", 400) + "\n"
	body := strings.Repeat(line, good) + "oops\n" + strings.Repeat(line, good)

	s := start(t, Config{})
	connection, err := net.Dial("tcp", strings.TrimPrefix(s.url, "http://"))
	must(t, err)
	defer connection.Close()
	request := s.request(t.Context(), http.MethodPost, fmt.Sprint("/predict?strategy=dirichlet&classes=", classes), ndjsonType, strings.NewReader(body))
	must(t, request.Write(connection))
	if s.exchanges.Disk.Used() == 0 {
		t.Error("nothing was spooled to disk")
	}
	response, err := http.ReadResponse(bufio.NewReader(connection), request)
	must(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	must(t, err)

	lines := decodedLines[api.ForecastLine](reply{t: t, text: string(text)})
	if len(lines) != good+1 || lines[good].Error == nil {
		t.Fatalf("got %d lines", len(lines))
	}
	for i, line := range lines[:good] {
		if want := (float64(i) + 0.5) / (float64(i) + classes*0.5); math.Abs((*line.Forecast)[1]-want) > 1e-12 {
			t.Fatalf("line %d is out of order", i)
		}
	}
}

func TestManyBulkClientsAllFinish(t *testing.T) {
	const clients, lines = 60, 3000
	s, body := start(t, Config{}), strings.Repeat(`{"features":[1],"label":1}`+strings.Repeat(" ", 500)+"\n", lines)
	var sending sync.WaitGroup
	for range clients {
		sending.Go(func() {
			if got := s.send(http.MethodPost, "/predict?strategy=dirichlet", ndjsonType, body).text; strings.Count(got, "forecast") != lines {
				t.Errorf("the reply ends with %s", got[max(len(got)-300, 0):])
			}
		})
	}
	sending.Wait()
}

func TestALineWithNoEndIsRefused(t *testing.T) {
	start(t, Config{}).send(http.MethodPost, "/predict", ndjsonType, strings.Repeat(" ", 3*duplex.MaxLineBytes)).expect(http.StatusRequestEntityTooLarge)
}

func TestStoppingLetsWorkFinishAndEndsSilentClients(t *testing.T) {
	s := start(t, Config{})
	say := s.converse("/predict")
	say(`{"features": [1]}` + "\n")
	short, long := make(chan reply), make(chan reply)
	go func() { short <- s.post("/regret", endless+`, "timeout": 1.5}`) }()
	go func() { long <- s.post("/regret", endless+`, "timeout": 60}`) }()
	s.awaitMetric("regretd_pool_wait_seconds_count 3")
	s.stop()
	(<-short).expect(http.StatusOK)
	(<-long).expect(http.StatusServiceUnavailable, "stopping")
	if got := say(""); !strings.Contains(got, "stopping") {
		t.Errorf("the last line is %q", got)
	}
}
