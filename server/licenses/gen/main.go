// Command gen writes the notices of every module that the program links, on any
// system that it is built for, to the file named by its argument.
package main

import (
	"bytes"
	"fmt"
	"log"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const program = "github.com/regretd/regretd"

const preface = `regretd includes the Go standard library and the modules below, unmodified.
The source of each, as the Mozilla Public License requires for some, is at the
address that names it, and "go mod download MODULE@VERSION" fetches it.
github.com/swaggest/swgui holds Swagger UI, Copyright SmartBear Software, under
the Apache License 2.0.
`

var noticeFile = regexp.MustCompile(`(?i)^([a-z]+-)?(licen[cs]e|copying|copyright|notice|patents)([-_][\w-]+)?(\.md|\.txt)?$`)

func main() {
	text, err := notices()
	if err == nil {
		err = os.WriteFile(os.Args[1], text, 0o644)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func notices() ([]byte, error) {
	folders, err := linkedFolders()
	if err != nil {
		return nil, err
	}
	// Many modules share a text, which is given once after all their names.
	var texts []string
	sources := map[string][]string{}
	for _, module := range slices.Sorted(maps.Keys(folders)) {
		found, err := readNotices(folders[module])
		if err != nil {
			return nil, fmt.Errorf("%s: %w", module, err)
		}
		for _, text := range found {
			if sources[text] == nil {
				texts = append(texts, text)
			}
			sources[text] = append(sources[text], module)
		}
	}
	out := []byte(preface)
	for _, text := range texts {
		out = fmt.Appendf(out, "\n%s\n%s\n\n%s\n", strings.Repeat("=", 80), strings.Join(slices.Compact(sources[text]), "\n"), text)
	}
	return out, nil
}

// linkedFolders returns, for each module, the folders of its linked packages and
// those above them, where a notice that applies to them may be.
func linkedFolders() (map[string][]string, error) {
	const format = `{{if .Standard}}Go	{{.Root}}	{{.Root}}{{else if not .Module.Main}}{{.Module.Path}}@{{.Module.Version}}	{{.Module.Dir}}	{{.Dir}}{{end}}`
	folders := map[string][]string{}
	for _, system := range []string{"linux", "darwin", "windows"} {
		list := exec.Command("go", "list", "-deps", "-f", format, program)
		list.Env, list.Stderr = append(os.Environ(), "GOOS="+system, "GOARCH=amd64", "CGO_ENABLED=0"), os.Stderr
		listed, err := list.Output()
		if err != nil {
			return nil, err
		}
		for line := range strings.Lines(string(listed)) {
			fields := strings.Split(strings.TrimSpace(line), "\t")
			module, root := fields[0], fields[1]
			for folder := fields[2]; len(folder) >= len(root); folder = filepath.Dir(folder) {
				folders[module] = append(folders[module], folder)
			}
		}
	}
	return folders, nil
}

func readNotices(folders []string) (texts []string, err error) {
	slices.Sort(folders)
	for _, folder := range slices.Compact(folders) {
		entries, err := os.ReadDir(folder)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			if entry.IsDir() || !noticeFile.MatchString(entry.Name()) {
				continue
			}
			text, err := os.ReadFile(filepath.Join(folder, entry.Name()))
			if err != nil {
				return nil, err
			}
			texts = append(texts, strings.ReplaceAll(string(bytes.Trim(text, "\r\n")), "\r\n", "\n"))
		}
	}
	if texts == nil {
		return nil, fmt.Errorf("no licence in %s", folders[0])
	}
	return texts, nil
}
