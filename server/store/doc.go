// Package store keeps regretd's state in embedded SQLite or in PostgreSQL.
//
// It owns the connections, the schema and durability. The packages above it
// write SQL that both databases understand, with $1 placeholders, and run it
// through Read, Write or a Lock.
//
//	store.go     opening, reading and writing, and which errors mean failing storage
//	lock.go      one writer for a key, across replicas
//	migrate.go   the schema's versions
//	health.go    the probe behind /readyz
//	postgres.go  connections, failover and advisory locks
//	sqlite.go    the data folder and its connections
//	commit.go    SQLite's group commit
//	reserve.go   disk space kept back, so that a full SQLite database can be emptied
//	backup.go    a consistent copy of a running SQLite database
package store
