// Package launch builds regretd and runs it as a process, for tests and benchmarks.
package launch

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// Build compiles the service into a folder, and returns the program's path.
func Build(dir string) (string, error) {
	program := filepath.Join(dir, "regretd")
	if output, err := exec.Command("go", "build", "-o", program, "github.com/regretd/regretd").CombinedOutput(); err != nil {
		return "", fmt.Errorf("building the service: %w\n%s", err, output)
	}
	return program, nil
}

// Command returns a command that takes no REGRETD_ setting from this process's environment.
func Command(program string, args ...string) *exec.Cmd {
	command := exec.Command(program, args...)
	command.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "REGRETD_") })
	return command
}

// A Process is a service that has begun to listen.
type Process struct {
	*exec.Cmd
	URL string
	// Greeting is its log up to then.
	Greeting string
}

// Start runs a command until its log names a URL, and copies the rest of the log.
func Start(command *exec.Cmd, log io.Writer) (*Process, error) {
	pipe, err := command.StderrPipe()
	if err != nil {
		return nil, err
	}
	if err := command.Start(); err != nil {
		return nil, err
	}
	p := &Process{Cmd: command}
	for lines := bufio.NewReader(pipe); ; {
		line, err := lines.ReadBytes('\n')
		p.Greeting += string(line)
		if err != nil {
			return nil, fmt.Errorf("the service ended before it served (%w): %s", command.Wait(), p.Greeting)
		}
		var entry struct{ URL string }
		if json.Unmarshal(line, &entry) == nil && entry.URL != "" {
			p.URL = entry.URL
			go func() { _, _ = io.Copy(log, lines) }()
			return p, nil
		}
	}
}

// Serve starts a program on a free loopback port, and discards its log.
func Serve(program string, args ...string) (*Process, error) {
	return Start(Command(program, append([]string{"--listen", "127.0.0.1:0"}, args...)...), io.Discard)
}

// Stop signals the process and returns how it ended.
func (p *Process) Stop(signal os.Signal) error {
	if err := p.Process.Signal(signal); err != nil {
		return err
	}
	return p.Wait()
}
