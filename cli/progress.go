package cli

import (
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// A progress is a bar that appears on a terminal once work has taken a while.
type progress struct {
	w     io.Writer
	start time.Time
	bar   *progressbar.ProgressBar
}

func newProgress(w io.Writer) *progress { return &progress{w: w, start: time.Now()} }

// show ignores a failure to draw, which is no reason to stop the work.
func (p *progress) show(done, total int, what string) {
	const steps, delay, width = 1000, 300 * time.Millisecond, 30
	if p.bar == nil {
		if total == 0 || time.Since(p.start) < delay || !isTerminal(p.w) {
			return
		}
		p.bar = progressbar.NewOptions(steps,
			progressbar.OptionSetWriter(p.w), progressbar.OptionSetWidth(width), progressbar.OptionClearOnFinish(),
			progressbar.OptionSetPredictTime(true), progressbar.OptionShowDescriptionAtLineEnd())
	}
	p.bar.Describe(what[:min(len(what), width)])
	// At its last step the bar would finish by itself, and a second pass could not move it.
	_ = p.bar.Set(min(int(steps*float64(done)/float64(total)), steps-1))
}

func (p *progress) close() {
	if p.bar != nil {
		_ = p.bar.Finish()
	}
}
