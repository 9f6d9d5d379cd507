#include "pipeline/predict.cuh"

// It must give exactly what slope in main.go does. Unsigned sums wrap as Go's do.
__device__ int slope(const gosz::Neighbours& n) {
  const auto along_x = [&](int dy) { return 2u * n.at(1, dy, 0) - n.at(2, dy, 0); };
  return int(along_x(0) + n.at(0, 1, 0) - along_x(1));
}

GOSZ_PREDICT_STAGE(slope, slope)
