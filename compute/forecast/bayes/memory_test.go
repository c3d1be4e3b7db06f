package bayes

import (
	"math"
	"testing"

	"github.com/regretd/regretd/compute"
)

func TestMaxBytesFitsOneReservation(t *testing.T) {
	for classes := 2; classes <= MaxClasses; classes++ {
		if bytes := mustNew(t, classes, 1, 1e-9, 0).MaxBytes(math.MaxInt, math.MaxInt); bytes > compute.MaxMemory {
			t.Errorf("%d classes may take %d bytes", classes, bytes)
		}
	}
	if bytes := mustNew(t, 2, 1, 0.01, 0).MaxBytes(3, 10); bytes > 20<<20 {
		t.Errorf("ten short rows may take %d bytes", bytes)
	}
}

// No population meets this tolerance, so each grows to its limit.
func TestMaxBytesCoversWhatIsHeld(t *testing.T) {
	rounds := game{classes: 3, features: 2, rounds: 2, scale: 3, signal: 3}.draw(compute.Random(18, 0))
	f := mustNew(t, 3, 0.5, 1e-300, 0)
	most := f.MaxBytes(3, 3)
	if play(t, f, append(rounds, labelled(-1, 1, 2, 3))); f.Bytes() > most || f.Bytes() < most/8 {
		t.Errorf("it holds %d bytes, and promised at most %d", f.Bytes(), most)
	}
}

func TestTheLargestShapesPlay(t *testing.T) {
	for _, classes := range []int{2, MaxClasses} {
		g := game{classes: classes, features: MaxParameters / (classes - 1), rounds: 3, scale: 0.3, signal: 1}
		f := mustNew(t, classes, 0.5, 0.1, 0)
		most := f.MaxBytes(g.features, g.rounds)
		if _, bound := play(t, f, g.draw(compute.Random(19, 0))); bound > 0.1 || f.Bytes() > most {
			t.Errorf("%d classes: error %v in %d of %d bytes", classes, bound, f.Bytes(), most)
		}
	}
}
