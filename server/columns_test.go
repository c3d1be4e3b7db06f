package server

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/regretd/regretd/api"
	"github.com/regretd/regretd/server/wire"
)

func TestColumnsSuggestsRoles(t *testing.T) {
	visits := "visitor_id,bought,minutes,children\n"
	for i := range 40 {
		visits += fmt.Sprintf("v%d,%d,%d.5,%d\n", i, i%2, i*7%31, i%4)
	}
	s := start(t, Config{})
	for text, want := range map[string]string{
		dosesCSV: `{"count":"n"}`,
		visits:   `{"ignore":["visitor_id"],"label":"bought"}`,
		"class,sex,survived,people\na,f,no,3\na,f,yes,20\na,m,no,670\na,m,yes,192\nb,f,no,4\nb,m,yes,5\n": `{"count":"people","label":"survived"}`,
		"dose,dead,n\n1,0,10\n2,3,10\n3,7,10\n4,9,10\n":                                                   `{"label":"dead","trials":"n"}`,
		"dose,grade,n\n1,0,10\n1,1,4\n1,2,3\n2,0,5\n2,1,6\n2,2,7\n":                                       `{"count":"n","label":"grade"}`,
		"outcome,arm,age\nwell,a,50\nill,a,\nwell,b,61.5\n":                                               `{"label":"outcome"}`,
	} {
		got := decoded[api.TableDescription](s.send(http.MethodPost, "/columns", wire.CSVType, text))
		if roles := strings.TrimSpace(string(wire.JSON(got.Suggested))); roles != want || got.Rows != strings.Count(text, "\n")-1 {
			t.Errorf("%.50q has %d rows and the roles %s, want %s", text, got.Rows, roles, want)
		}
	}
	s.send(http.MethodPost, "/columns", wire.CSVType, visits).expect(http.StatusOK, `"levels":["0","1"]`, "identifier")
}
