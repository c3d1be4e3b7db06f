package adaptive

var (
	squash         float64 = 0.3333333333333333
	interceptPrior float64 = 1
	negligible     float64 = 1e-06
	sweeps         float64 = 1
	perClass       float64 = 512
	resolution     float64 = 24
	lateGain       float64 = 0.5
	wideSoft       float64 = 4
	widePower      float64 = 2
	narrowSoft     float64 = 1
	narrowPower    float64 = 8
	relevancePrior float64 = 4
	relevanceFloor float64 = 0.01
	relevancePower float64 = 0.25
	choiceLinear   float64 = 0.3
	choiceNarrow   float64 = 0.1
	mean0          float64 = 0.7
	mean1          float64 = 0.15
	mean2          float64 = 0.15
	var0           float64 = 0.05
	var1           float64 = 0.05
	var2           float64 = 0.05
	var3           float64 = 0.02
	var4           float64 = 0.02
	narrowBase     float64 = 1
	wideBase       float64 = 1
	linearFloor    float64 = 0
	narrowFloor    float64 = 0.1
	wideFloor      float64 = 0.1
	recentBase     float64 = 1
	useExpected    float64 = 1
	recentKeep     float64 = 0.9
	choiceShare    float64 = 0.0001
	trustShare     float64 = 0.0001
	dampFloor      float64 = 0.1
	stackDrift     float64 = 1e-05
	priorCount     float64 = 4
	priorLow       float64 = 0.1
	priorStep      float64 = 6
	driftTrust     float64 = 0.05
	fastDrift      float64 = 0.001
	slowDrift      float64 = 2e-05
	reviewBits     float64 = 1
)
