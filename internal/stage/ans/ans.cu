// The coder's kernels, which go between a predictor's steps and a frame. device.go launches them.

#include "internal/stage/ans/head.cuh"

namespace gosz {

GOSZ_ANS_KERNEL(fit_tables, 32, 1, ans::fit_table(call))
GOSZ_ANS_KERNEL(code_ready, ans::kCoderThreads, 1, ans::code_streams<ans::ReadyEntries>(call))
GOSZ_ANS_KERNEL(code_packed, ans::kCoderThreads, 1, ans::code_streams<ans::PackedEntries>(call))
GOSZ_ANS_KERNEL(code_any, ans::kCoderThreads, 1, ans::code_streams<ans::GlobalEntries>(call))
GOSZ_ANS_KERNEL(write_head, ans::kHeadThreads, 1, ans::write_head(call))
GOSZ_ANS_KERNEL(gather_runs_f32, ans::kGatherThreads, 8, ans::gather_runs<float>(call))
GOSZ_ANS_KERNEL(gather_runs_f64, ans::kGatherThreads, 8, ans::gather_runs<double>(call))

GOSZ_ANS_KERNEL(open_frame_f32, ans::kHeadThreads, 2, ans::open_frame<float>(call))
GOSZ_ANS_KERNEL(open_frame_f64, ans::kHeadThreads, 2, ans::open_frame<double>(call))
GOSZ_ANS_KERNEL(check_streams, trailer::kSumThreads, 1, ans::check_frame(call))

}  // namespace gosz
