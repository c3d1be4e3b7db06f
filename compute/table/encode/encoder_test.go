package encode

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/regretd/regretd/compute/online"
	"github.com/regretd/regretd/compute/table"
	tablejson "github.com/regretd/regretd/compute/table/json"
)

// A rig feeds an Encoder rows written as JSON.
type rig struct {
	*Encoder
	t        *testing.T
	encoding table.Encoding
}

func newRig(t *testing.T, encoding table.Encoding) rig {
	t.Helper()
	e, err := NewEncoder(encoding)
	if err != nil {
		t.Fatal(err)
	}
	return rig{e, t, encoding}
}

func (r rig) read(rows ...string) *table.Table {
	r.t.Helper()
	reader, err := tablejson.NewLineReader(table.Options{Encoding: r.encoding, KindOf: r.KindOf})
	if err != nil {
		r.t.Fatal(err)
	}
	t, err := reader.Read([]byte(`{"features":` + strings.Join(rows, "}\n"+`{"features":`) + "}"))
	if err != nil {
		r.t.Fatal(err)
	}
	return t
}

// learn returns a row's features as sorted names and values, or its error.
func (r rig) learn(row string) string {
	r.t.Helper()
	features, _, err := r.Encode(nil, r.read(row), 0, true)
	if err != nil {
		return err.Error()
	}
	var names []string
	for _, f := range features {
		names = append(names, fmt.Sprintf("%s %.3g", r.FeatureName(f.Index), f.Value))
	}
	slices.Sort(names)
	return strings.Join(names, ", ")
}

func (r rig) snapshot() []byte {
	data, err := r.MarshalBinary()
	if err != nil {
		r.t.Fatal(err)
	}
	return data
}

func TestEachSortOfValueGivesItsFeatures(t *testing.T) {
	for _, c := range []struct {
		encoding  table.Encoding
		row, want string
	}{
		{table.Encoding{}, `{"Age":30,"sex":"male","gap":null}`, "Age 30, sex=male 1"},
		{table.Encoding{}, `{"tags":["b","a","b"],"v":[0.5,null,2],"none":[]}`, "tags=a 1, tags=b 1, v[0] 0.5, v[2] 2"},
		{table.Encoding{Text: []string{"note"}}, `{"note":"Très bien, très: 2 東京!"}`, "note=2 1, note=bien 1, note=très 1, note=京 1, note=東 1"},
		{table.Encoding{Terms: []string{"log(X)", "y^2", "g:y"}}, `{"X":10,"y":3,"g":"a","z":1}`, "g=a 1, g=a:y 3, log(X) 2.3, y 3, y^2 9"},
		{table.Encoding{Terms: []string{".", "g:y"}}, `{"y":3,"g":"a","z":1}`, "g=a 1, g=a:y 3, y 3, z 1"},
		{table.Encoding{Terms: []string{"area m^2", "v"}}, `{"area m^2":3,"v":[4]}`, "area m^2 3, v[0] 4"},
		{table.Encoding{Terms: []string{"g:y"}, Missing: table.MissingCategory}, `{"y":3}`, "g=NA 1, g=NA:y 3, y 3"},
		{table.Encoding{Terms: []string{"log(x)"}}, `{"x":0}`, "needs positive values"},
		{table.Encoding{Terms: []string{"g:y"}}, `{"y":3,"g":["a"]}`, `column "g" must hold one`},
		{table.Encoding{Terms: []string{}, Experts: []string{"p"}}, `{"p":0.25,"q":1}`, "p 0.25"},
		{table.Encoding{Experts: []string{"p"}}, `{"p":25}`, "from 0 to 1"},
	} {
		c.encoding.NoIntercept = true
		r := newRig(t, c.encoding)
		for range 3 {
			if got := r.learn(c.row); got != c.want && (!strings.HasPrefix(got, "line") || !strings.Contains(got, c.want)) {
				t.Errorf("%s gave %q, want %q", c.row, got, c.want)
			}
		}
	}
}

func TestFeaturesOfOneColumnShareAGroup(t *testing.T) {
	r := newRig(t, table.Encoding{})
	groups := map[string]uint16{}
	for i, rows := 0, r.read(`{"a":"x","b":"x","v":[1,2]}`, `{"a":"y","b":2,"v":[1,2]}`); i < 2; i++ {
		features, _, _ := r.Encode(nil, rows, i, true)
		for _, f := range features {
			groups[r.FeatureName(f.Index)] = f.Column
		}
	}
	want := map[string]uint16{InterceptName: 0, "a=x": 1, "a=y": 1, "b=x": 2, "v[0]": 3, "v[1]": 3, "b": 4}
	if fmt.Sprint(groups) != fmt.Sprint(want) {
		t.Errorf("got %v, want %v", groups, want)
	}
}

func TestNoOddRowBlocksAStream(t *testing.T) {
	for _, usual := range []string{`{"age":1}`, `[1,2]`} {
		for _, odd := range []string{`{"age":1,"debug":1}`, `{"age":"unknown"}`, `{"age":["a"]}`, `{}`, `[1]`, `{"age":null}`} {
			for _, before := range []int{0, 1, 100} {
				r := newRig(t, table.Encoding{Missing: table.MissingError})
				r.Last()
				for i := range 2*before + 50 {
					if i == before {
						r.learn(odd)
						r.learn(odd)
					}
					if got := r.learn(usual); strings.HasPrefix(got, "line") {
						t.Fatalf("%s after %d rows made %s an error: %s", odd, before, usual, got)
					}
				}
				if got := r.learn(`{"other":1}`); !strings.HasPrefix(got, "line") {
					t.Errorf("a row without the usual %s gave %s", usual, got)
				}
			}
		}
	}
}

func TestStaleFeaturesMakeWayForNewOnes(t *testing.T) {
	defer func(usual int) { capacity = usual }(capacity)
	capacity = 40
	random := rand.New(rand.NewPCG(1, 0))
	rows := make([]string, 3000)
	for i := range rows {
		rows[i] = fmt.Sprintf(`{"user":"%su%d","site":"s%d","x":1,"tags":["t%d","t%d"]}`,
			strings.Repeat("long", 40*(i%2)), i, random.IntN(3), random.IntN(50), random.IntN(50))
	}
	whole, parts := newRig(t, table.Encoding{}), newRig(t, table.Encoding{})
	all, names := whole.read(rows...), map[int32]string{}
	for i, row := range rows {
		want, _, err := whole.Encode(nil, all, i, true)
		if err != nil || len(whole.Features.Keys) > capacity {
			t.Fatalf("row %d: %v, with %d features", i, err, len(whole.Features.Keys))
		}
		for j, f := range want {
			name := whole.FeatureName(f.Index)
			if f.Fresh == (names[f.Index] == name) || j > 0 && f.Index <= want[j-1].Index || f.Fresh && i > 0 && f.Kind != online.Member && name[0] == 'x' {
				t.Fatalf("row %d: %s is %+v, and its index was %q", i, name, f, names[f.Index])
			}
			names[f.Index] = name
		}

		// Neither a check of later rows, nor an unlabelled one, nor a restart changes anything.
		before, ahead := parts.snapshot(), parts.read(rows[i:min(i+30, len(rows))]...)
		err = parts.Check(ahead, func(yield func(int, bool) bool) {
			for k := 0; k < ahead.Len() && yield(k, k%5 > 0); k++ {
			}
		}, nil)
		if err != nil || !bytes.Equal(before, parts.snapshot()) {
			t.Fatalf("row %d: a check left a trace, or gave %v", i, err)
		}
		if i%7 == 0 {
			if parts = newRig(t, table.Encoding{}); parts.UnmarshalBinary(before) != nil {
				t.Fatal("the snapshot cannot be read")
			}
		}
		if got, _, _ := parts.Encode(nil, parts.read(row), 0, true); !slices.Equal(got, want) {
			t.Fatalf("row %d gave %v alone and %v in its table", i, got, want)
		}
	}
}

func TestOnlyAColumnOfCodesReadsNumeralsAsLevels(t *testing.T) {
	r := newRig(t, table.Encoding{})
	r.learn(`{"zip":"10001","age":"unknown","x":1,"odd":"42"}`)
	r.learn(`{"odd":42}`)
	for column, want := range map[string]table.Kind{"ZIP": table.Categorical, "age": table.Mixed, "x": table.Numeric, "odd": table.Mixed, "new": ""} {
		if got := r.KindOf(column); got != want {
			t.Errorf("%s is %q, want %q", column, got, want)
		}
	}
}

// One table lets the Encoder reuse the order of an earlier row. A table for each row does not.
func TestRowsOfNumbersAreEncodedAlikeInOneTableOrMany(t *testing.T) {
	rows := slices.Repeat([]string{`{"z":1,"a":2,"m":3}`}, 4)
	rows = append(rows, `{"z":4,"a":"word","m":5}`, `{"z":6,"a":null,"m":7}`, `{"m":8,"z":9,"a":10}`, `{"z":11,"a":12}`, `{"z":13,"a":14,"m":15}`)
	together, apart := newRig(t, table.Encoding{}), newRig(t, table.Encoding{})
	whole := together.read(rows...)
	for i, row := range rows {
		got, _, err := together.Encode(nil, whole, i, true)
		if err != nil {
			t.Fatal(err)
		}
		if want, _, err := apart.Encode(nil, apart.read(row), 0, true); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v (%v)", row, got, want, err)
		}
	}
	if len(together.familiar.order.cells) != 3 {
		t.Error("no order was kept")
	}
}
