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

	// requestMemory is shared by the bodies of open requests and the forecasters
	// of NDJSON ones. A body's table takes a few times as much again.
	requestMemory = 128 << 20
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
