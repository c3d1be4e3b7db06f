package server

import (
	"net/http"
	"slices"
	"testing"

	"github.com/regretd/regretd/api"
	"github.com/regretd/regretd/server/wire"
)

func TestSelectSettings(t *testing.T) {
	s := start(t, Config{})
	const table = "\"ward, east\",dose,y,n\nu,1,0,40\nu,2,1,4\nv,1,0,5\nv,4,1,9\nv,2,1,30\nu,4,0,2\nv,2,0,3\nu,2,,1\n"
	post := func(query string) api.Selection {
		return decoded[api.Selection](s.send(http.MethodPost, "/select?count=n&"+query, wire.CSVType, table).expect(http.StatusOK))
	}
	const ward = "%60ward,%20east%60"
	for query, want := range map[string][]string{
		"label=y&candidate=~" + ward + "*log(dose)":          {"`ward, east`", "log(dose)", "`ward, east`:log(dose)"},
		"label=y&code=nml&candidate=" + ward + ",dose^2":     {"`ward, east`", "dose^2"},
		"formula=y~dose&main_effects=true&keep=dose," + ward: {"dose", "`ward, east`"},
		"formula=y~.-dose&reference=" + ward + "=v&code=nml": {"`ward, east`"},
	} {
		if got := post(query); !slices.Equal(got.Ranking[0].Terms, want) || len(*got.Forecasts) != 1 || got.Model == nil || got.Inclusion == nil {
			t.Errorf("%s: got %+v", query, got)
		}
	}
	s.send(http.MethodPost, "/select?label=y&candidate=~factor(dose)", wire.CSVType, table).expect(http.StatusBadRequest, "categorical")
	s.send(http.MethodPost, "/select?formula=y~sqrt(dose)", wire.CSVType, table).expect(http.StatusBadRequest, "sqrt(dose)")
	s.send(http.MethodPost, "/select?label=y&reference=y=1", wire.CSVType, table).expect(http.StatusUnprocessableEntity, "first in classes")
	s.send(http.MethodPost, "/select?label=y&missing=category", wire.CSVType, table+"u,,,1\n").expect(http.StatusUnprocessableEntity, "a missing value")
	s.post("/select", `{"formula": "y ~ log(x)", "features": [{"x": 1}, {"x": 2}, {"x": 3}], "labels": [0, 1, null]}`).expect(http.StatusOK, `"forecasts":[[`)
}

func TestFormulasOnEveryRoute(t *testing.T) {
	s := start(t, Config{})
	const table = "x,g,y\n1,u,a\n2,v,b\n3,u,b\n4,v,a\n"
	for route, want := range map[string]string{
		"/regret": `"parameters":3`, "/fit": `"log(x)"`, "/audit": `"log(x)"`, "/select": `"log(x)"`, "/predict": `"learned":4`,
	} {
		s.send(http.MethodPost, route+"?formula=y~log(x)+g", wire.CSVType, table).expect(http.StatusOK, want)
	}
	s.send(http.MethodPost, "/predict?formula=y~.", wire.CSVType, table).expect(http.StatusOK, `"learned":4`)
	s.send(http.MethodPost, "/predict?formula=cbind(s,f)~.", wire.CSVType, "x,s,f\n1,2,3\n").expect(http.StatusOK, `"learned":1`)
	s.post("/predict", `{"formula": "y ~ .", "features": [{"x": 1}], "labels": [1]}`).expect(http.StatusOK, `"learned":1`)
	s.post("/predict", `{"formula": "y ~ .", "features": [{"x": 1, "y": 1}], "labels": [1]}`).expect(http.StatusOK, `"role":"ignored"`)
	s.send(http.MethodPut, "/streams/s", wire.JSONType, `{"formula": "y ~ . - g", "classes": ["a", "b"]}`).expect(http.StatusCreated, `"ignore":["g","y"]`)
	s.send(http.MethodPost, "/predict?stream=s&label=y", wire.CSVType, table).expect(http.StatusOK, `"learned":4`)
}
