package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
)

// importStages makes the library and the command import the package in a folder, and leaves the clone as it is.
func (b *build) importStages(folder, scratch string) error {
	module, errModule := b.call("go", "-C", folder, "env", "GOMOD")
	root, errRoot := os.Getwd()
	if err := cmp.Or(errModule, errRoot); err != nil {
		return err
	}
	if filepath.Base(module) != "go.mod" {
		return fmt.Errorf("GOSZ_STAGES is %s, which is in no Go module: run go mod init there", folder)
	}

	// A workspace makes the user's module build against this clone, whichever gosz its go.mod asks for.
	b.environment = append(b.environment, "GOWORK="+filepath.Join(scratch, "go.work"))
	if _, err := b.call("go", "work", "init", root, filepath.Dir(module)); err != nil {
		return err
	}
	path, err := b.call("go", "-C", folder, "list", ".")
	if err != nil {
		return err
	}

	source, overlay := filepath.Join(scratch, "stages.go"), filepath.Join(scratch, "overlay.json")
	b.goFlags = append(b.goFlags, "-overlay", overlay)
	replacements, err := json.Marshal(map[string]map[string]string{
		"Replace": {"bindings/c/stages.go": source, "cmd/gosz/stages.go": source},
	})
	return cmp.Or(err, os.WriteFile(overlay, replacements, 0o600),
		os.WriteFile(source, fmt.Appendf(nil, "package main\n\nimport _ %q\n", path), 0o600))
}
