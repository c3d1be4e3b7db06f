package sampled

import "github.com/regretd/regretd/compute/softmax"

// spannedEdges returns the number of edges in the spanning component.
func (p *problem) spannedEdges() int {
	if !p.spannable() {
		return 0
	}
	return len(p.Counts) * softmax.Triangle(p.Classes-1)
}

// workerMemory estimates the most bytes that one worker holds.
func (p *problem) workerMemory() int64 {
	const matrices, usualAnchors = 8, 40
	labels := 2 * len(p.Counts) * (p.Classes + 1)
	terms := maxBases + maxDraws + min(len(p.Counts)*p.Classes, 2*maxLearned*p.Dimension)
	perLane := labels + 2*p.spannedEdges() + terms + matrices*p.parameters*p.parameters + usualAnchors*p.parameters
	return 8 * int64(p.lanes*perLane+4*len(p.Rows)+16*blockEntries)
}

// sharedMemory estimates the most bytes that the rest of a computation holds.
func (p *problem) sharedMemory() int64 {
	size := p.parameters
	spanning := p.spannedEdges() * (softmax.Triangle(size) + 2*size)
	training := maxTraining * (size + 2*maxLearned + newBases)
	return 8 * int64(4*len(p.Rows)+spanning+max(training, maxListedEntries)+maxWave+2*maxBases*size*size)
}
