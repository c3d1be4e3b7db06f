package server

import "time"

// The limits of the HTTP layer. docs/operations.md lists them for users.
const (
	maxBodyBytes   = 64 << 20
	maxLineBytes   = 4 << 20
	maxHeaderBytes = 32 << 10

	maxConnections = 2048
	headerTimeout  = 10 * time.Second
	idleTimeout    = 2 * time.Minute
	// A body, or a piece of a reply, must get through in this time.
	transferTimeout = time.Minute
	// An NDJSON request may be silent for this long.
	lineTimeout = time.Hour

	// spoolDisk is shared by the NDJSON replies that clients have not yet read.
	spoolDisk     = 4 << 30
	maxSpoolBytes = 1 << 30

	// maxTimeout bounds the computing of a request that is not a job.
	maxTimeout = time.Minute

	// Bodies up to smallBody may be worth trying when every worker is busy, and
	// rounds that come in up to fewRounds bytes go straight to the pool's lane.
	smallBody = 64 << 10
	fewRounds = 4 << 10
)

// MinMemoryMiB is the memory that the largest single request needs.
const MinMemoryMiB = 1024

// Shares of the memory, in 32nds. The rest is for connections, the cache and garbage.
const (
	// computeShare is for computations with their tables, matrices and forecasts.
	computeShare = 17
	// bodyShare is for the bodies of open requests and the forecasters of NDJSON ones.
	bodyShare   = 4
	streamShare = 4
	// collectorShare is where the garbage collector begins to work harder.
	collectorShare = 27
)

func (c Config) share(parts int64) int64 { return max(c.MemoryMiB, MinMemoryMiB) << 20 / 32 * parts }

// SoftMemoryLimit returns the value to give debug.SetMemoryLimit.
func (c Config) SoftMemoryLimit() int64 { return c.share(collectorShare) }
