package bench

import (
	"fmt"
	"math"
)

const (
	psnrTolerance = 0.05 // in dB above the target; that is under 0.01 bits a value
	psnrTrials    = 12   // most searches end in four, but zfp's error moves in steps of 6 dB, and may never come near
	longestStep   = 40   // in dB, since an exact result has an infinite PSNR
)

// boundForPSNR searches for the loosest absolute bound at which a compressor reaches a PSNR. The safe bound would reach
// it even if every value had the largest error, and the span is the range of the values.
func boundForPSNR(target, safe, span float64, psnrAt func(bound float64) (float64, error)) (float64, error) {
	reaches, misses := 0.0, math.Inf(1)
	bound := safe * math.Sqrt(3) // right for errors that spread evenly
	for range psnrTrials {
		psnr, err := psnrAt(bound)
		if err != nil {
			return 0, err
		}
		if psnr >= target {
			reaches = bound
		} else {
			misses = bound
		}
		if psnr >= target && (psnr <= target+psnrTolerance || bound >= span) {
			break
		}
		// A tenth of the bound gives about 20 dB more.
		excess := min(max(psnr-target-psnrTolerance/2, -longestStep), longestStep)
		if bound = min(bound*math.Pow(10, excess/20), span); !(reaches < bound && bound < misses) {
			bound = math.Sqrt(reaches) * math.Sqrt(misses)
		}
		if !(bound > 0) {
			break
		}
	}
	if reaches == 0 {
		return 0, fmt.Errorf("no bound down to %.3g gives a PSNR of %v dB", misses, target)
	}
	return reaches, nil
}
