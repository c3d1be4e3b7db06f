// Package crashtest builds the service, kills it under load and checks what is
// left. It holds only tests. For a longer run:
//
//	go test ./server/crashtest -run Kills -kills 200
package crashtest
