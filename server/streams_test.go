package server

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/regretd/regretd/api"
	"github.com/regretd/regretd/server/request"
)

func (s *service) put(name, settings string) reply {
	return s.send(http.MethodPut, "/streams/"+name, jsonType, settings)
}

// teach sends a stream labelled rows, of which the first has the given features.
func (s *service) teach(name, first string, rows int) {
	features, labels := []string{first}, []string{"0"}
	for i := 1; i < rows; i++ {
		features, labels = append(features, fmt.Sprintf(`{"x":%d,"site":"s%d"}`, i%7, i%3)), append(labels, fmt.Sprint(i%5%2))
	}
	s.post("/predict", fmt.Sprintf(`{"stream":%q,"features":[%s],"labels":[%s]}`, name, strings.Join(features, ","), strings.Join(labels, ","))).expect(http.StatusOK)
}

func TestAStreamFromStartToEnd(t *testing.T) {
	s := start(t, Config{})
	const name, settings = "50%25%20%3Cb%3E", `{"a": 1, "terms": ["x"], "intercept": false, "default_label": 0, "retain": 5}`
	const path = "/streams/" + name
	made := decoded[api.Stream](s.put(name, settings).expect(http.StatusCreated))
	s.put(name, string(mustJSON(made.Settings))).expect(http.StatusOK)
	s.put(name, `{"a": 2}`).expect(http.StatusConflict)
	s.put("z", "{}").expect(http.StatusCreated)

	s.post("/predict", `{"stream": "50% <b>", "features": [{"x":1},{"x":2}], "labels": [1,null], "ids": ["a",7]}`).expect(http.StatusOK)
	s.get(path+"/regret").expect(http.StatusOK, `"guaranteed":true`, `"curve"`)
	s.get(path+"/regret?a=3").expect(http.StatusOK, `"guaranteed":false`)
	late := decoded[api.Forecasts](s.post("/predict", `{"stream": "50% <b>", "labels": [1,0,0,1], "ids": ["a","a",7,"b"]}`))
	if diff := cmp.Diff([]api.Status{"duplicate", "conflict", "learned", "held"}, *late.Status); diff != "" || late.Forecasts[3] != nil {
		t.Errorf("%s with forecasts %v", diff, late.Forecasts)
	}
	s.get(path+"/regret").expect(http.StatusOK, `"guaranteed":false`)
	s.get(path).expect(http.StatusOK, `"learned":2`, `"held":1`, `"deviation"`, `"recent"`)

	page := decoded[api.StreamList](s.get("/streams?limit=1"))
	if len(page.Streams) != 1 || request.Value(page.Next) != "50% <b>" {
		t.Errorf("got %+v", page)
	}
	s.send(http.MethodDelete, path, "", "").expect(http.StatusNoContent)
	s.get(path + "/rounds").expect(http.StatusNotFound)
	if strings.Contains(s.log.String(), "50%") {
		t.Errorf("the name is in the log: %s", s.log.String())
	}
}

func TestARefusedClassCanBeAdded(t *testing.T) {
	s := start(t, Config{})
	s.put("s", `{"classes": ["no", "yes"]}`).expect(http.StatusCreated)
	const body = `{"stream": "s", "features": [{"x": 1}], "labels": ["maybe"]}`
	s.post("/predict", body).expect(http.StatusUnprocessableEntity, "PATCH")
	s.send(http.MethodPatch, "/streams/s", jsonType, `{"classes": ["maybe", "no", "yes"]}`).expect(http.StatusUnprocessableEntity, "in their order")
	s.send(http.MethodPatch, "/streams/s", jsonType, `{"classes": ["no", "yes", "maybe"]}`).expect(http.StatusOK, "maybe")
	for range 2 {
		s.post("/predict", body, "Idempotency-Key", `"k"`).expect(http.StatusOK, `"learned":1`)
	}
}

func TestACopyInheritsWhatStillApplies(t *testing.T) {
	s := start(t, Config{})
	s.put("s", `{"strategy": "dirichlet", "concentration": 2, "ignore": ["site"], "label_window": 9}`).expect(http.StatusCreated)
	s.teach("s", `{"x":1}`, 20)
	s.put("same", `{"from": "s", "rounds": 5}`).expect(http.StatusCreated, `"concentration":2`, `"learned":5`)
	s.put("other", `{"from": "s", "strategy": "adaptive"}`).expect(http.StatusCreated, `"ignore":["site"]`, `"label_window":9`, `"learned":20`)
	s.put("formula", `{"from": "other", "formula": "y ~ x - 1"}`).expect(http.StatusCreated, `"terms":["x"]`, `"intercept":false`)
	s.put("t", `{"from": "none"}`).expect(http.StatusNotFound, "from")
	s.put("t", `{"from": "s", "rounds": 21}`).expect(http.StatusUnprocessableEntity, "only 20")
	s.put("t", `{"rounds": 1}`).expect(http.StatusBadRequest, "from")
}

func TestWeightsComeInPages(t *testing.T) {
	s := start(t, Config{})
	s.put("s", `{}`).expect(http.StatusCreated)
	var cells []string
	for i := range weightsPage + 50 {
		cells = append(cells, fmt.Sprintf(`"c%d":"a"`, i))
	}
	s.teach("s", "{"+strings.Join(cells, ",")+"}", 2)
	stream := decoded[api.Stream](s.get("/streams/s"))
	rest := decoded[api.BeliefList](s.get(fmt.Sprint("/streams/s/weights?offset=", weightsPage)))
	if len(*stream.Weights) != weightsPage || len(rest.Weights) != *stream.WeightCount-weightsPage {
		t.Errorf("%d and %d weights of %d", len(*stream.Weights), len(rest.Weights), *stream.WeightCount)
	}
	s.get("/streams/s/weights?offset=9999").expect(http.StatusOK, `"weights":[]`)
}

func TestAStreamsAuditAlwaysAnswers(t *testing.T) {
	s := start(t, Config{})
	for i, first := range []string{`{"x":1e300}`, `{"x":"unknown"}`, `{"x":1,"tags":["a"]}`, `[1,2]`} {
		name := fmt.Sprint("s", i)
		s.put(name, `{}`).expect(http.StatusCreated)
		s.teach(name, first, 1)
		s.teach(name, `{"x":1,"site":"s1"}`, 60)
		s.get("/streams/"+name+"/regret?timeout=1").expect(http.StatusOK, `"omitted"`, `"site=s2"`)
		s.get("/streams/"+name+"/regret?timeout=0.1&last=50").expect(http.StatusOK, `"rounds":50`)
	}
	s.put("s", `{"ignore": ["note"], "categorical": ["Code", "unseen"]}`).expect(http.StatusCreated)
	s.get("/streams/s/regret").expect(http.StatusUnprocessableEntity, "no rounds")
	s.post("/predict", `{"stream": "s", "labels": [0,1,1],
		"features": [{"code":1, "x":2, "note":"a"}, {"code":2, "x":null}, {"code":2, "x":1, "new":"b"}]}`).expect(http.StatusOK)
	s.get("/streams/s/regret?timeout=1").expect(http.StatusOK, `"code=2"`, `"rounds":3`)
}

func TestStreamMetricsKeepNamesWhole(t *testing.T) {
	s := start(t, Config{})
	s.put("a%22%5C%7D", `{}`).expect(http.StatusCreated)
	s.teach(`a"\}`, `{"x":1}`, 3)
	s.get("/metrics/streams").expect(http.StatusOK, `regretd_stream_rounds_total{stream="a\"\\}"} 3`+"\n", "regretd_stream_base_loss_total{", "regretd_stream_pending_rows{")
}
