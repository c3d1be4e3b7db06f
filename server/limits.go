package server

import "time"

// The limits of the HTTP layer, beside those of packages request and duplex.
// docs/operations.md lists them for users.
const (
	maxHeaderBytes = 32 << 10

	maxConnections = 2048
	// maxRequests leaves some connections for probes, and for refusals to go out on.
	maxRequests   = maxConnections - 256
	headerTimeout = 10 * time.Second
	idleTimeout   = 2 * time.Minute

	// spoolDisk is shared by the NDJSON replies that clients have not yet read.
	spoolDisk = 4 << 30

	// maxTimeout bounds the computing of a request that is not a job.
	maxTimeout = time.Minute

	// jobTrial is how long a job is tried at once when others are ahead of it.
	jobTrial = 2 * time.Second

	// Rounds that come in up to fewRounds bytes are small work to the pool.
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
