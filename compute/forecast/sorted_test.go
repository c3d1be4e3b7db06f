package forecast

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/regretd/regretd/compute"
)

func predictLabels(settings Settings, labels string) error {
	text := "x,y\n1," + strings.Join(strings.Split(labels, ""), "\n1,") + "\n"
	_, err := Predict(background, settings, must(readCSV(text, settings.Options())), compute.Options{Executor: compute.Serial})
	return err
}

func TestATableSortedByItsLabelIsRefused(t *testing.T) {
	runs := func(length int, labels string) (all string) {
		for _, label := range labels {
			all += strings.Repeat(string(label), length)
		}
		return all
	}
	for _, labels := range []string{runs(65, "aab"), runs(15, "ba"), runs(50, "abc"), runs(100, "abab"), runs(1000, "a") + "bbb"} {
		wantInputError(t, predictLabels(Settings{}, labels), "/fit")
		for _, settings := range []Settings{{Ordered: true}, {Strategy: Dirichlet}} {
			if err := predictLabels(settings, labels); err != nil {
				t.Error(err)
			}
		}
	}
	for _, labels := range []string{"aaabbb", runs(1000, "a") + "b", runs(8, strings.Repeat("ab", 50))} {
		if err := predictLabels(Settings{}, labels); err != nil {
			t.Errorf("%.40s: %v", labels, err)
		}
	}
}

func TestShuffledTablesAreNotCalledSorted(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for range 2000 {
		labels, chance := []byte("ab"), random.Float64()
		for range random.IntN(60) {
			labels = append(labels, "ab"[min(int(random.Float64()/chance), 1)])
		}
		random.Shuffle(len(labels), func(i, j int) { labels[i], labels[j] = labels[j], labels[i] })
		if err := predictLabels(Settings{}, string(labels)); err != nil {
			t.Fatalf("%s: %v", labels, err)
		}
	}
}
