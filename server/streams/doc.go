// Package streams keeps forecasters that last.
//
// A stream's record is a log of entries: rounds learned, rows that wait for a
// label, labels that wait for a row, and what became of each. What is in memory
// is a cache of that log. It is brought up to date before each use and thrown
// away whenever it might disagree, which is all there is to restarts, eviction,
// replicas and failures of storage. A snapshot saves replaying the whole log.
//
// A round is scored when its loss joins the totals, and taught when the
// forecaster learns from it. The two happen together, except under a default
// label: then a late label is scored at once and queued, so that rows are
// taught in the order they came.
//
// A request passes through these files in order:
//
//	stream.go       opens a handle
//	transaction.go  takes the stream's lock, and commits many requests at once
//	cache.go        finds the stream in memory, or makes room for it
//	load.go         catches up with the log, or rebuilds from it
//	window.go       closes the label windows that are due
//	idempotency.go  answers a repeated request
//	plan.go         decides what each row is: new, late, early or repeated
//	play.go         forecasts, teaches and records
//	retain.go       drops old history
//
// What is in memory is in state.go, with queue.go (what waits), ids.go (the index
// of ids) and baserate.go. What is stored is in format.go, snapshot.go and
// sql.go. The other operations are in streams.go (make, list, delete), change.go,
// copy.go, rounds.go (export), and history.go with historytable.go (audit).
package streams
