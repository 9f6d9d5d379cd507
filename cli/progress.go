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
	if p.bar == nil && total > 0 && time.Since(p.start) > 300*time.Millisecond && isTerminal(p.w) {
		p.bar = progressbar.NewOptions(1000, progressbar.OptionSetWriter(p.w), progressbar.OptionSetWidth(30), progressbar.OptionClearOnFinish(),
			progressbar.OptionSetPredictTime(true), progressbar.OptionShowDescriptionAtLineEnd())
	}
	if p.bar != nil {
		p.bar.Describe(what[:min(len(what), 30)])
		_ = p.bar.Set(min(int(1000*float64(done)/float64(total)), 999))
	}
}

func (p *progress) close() {
	if p.bar != nil {
		_ = p.bar.Finish()
	}
}
