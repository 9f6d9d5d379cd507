/* The calls that the filter makes to gosz's library. It loads that when it is first used, since Windows would not look
 * for it beside the plug-in's folder, and HDF5 opens every plug-in that it passes in its search. */
#include "filter.h"

typedef struct {
  __typeof__(&gosz_abi) abi;
  __typeof__(&gosz_error) error;
  __typeof__(&gosz_notice) notice;
  __typeof__(&gosz_filter_complete) filter_complete;
  __typeof__(&gosz_filter_run) filter_run;
} library;

static _Thread_local library gosz;

/* Sets `gosz`. Returns NULL, or what is wrong. */
static const char* find_gosz(void) {
  if (gosz.filter_run) return NULL;
  void* loaded = load_gosz();
  if (!loaded) return "the plug-in cannot load " GOSZ_LIBRARY ", which belongs in the folder above the plug-in's own";

  /* Another one, such as that of a Python package, may have been loaded before. */
#define FIND(name) (*(void**)&gosz.name = find_symbol(loaded, "gosz_" #name))
  const bool suits =
      FIND(abi) && gosz.abi() == GOSZ_ABI && FIND(error) && FIND(notice) && FIND(filter_complete) && FIND(filter_run);
#undef FIND
  return suits ? NULL : "this process holds a " GOSZ_LIBRARY " of another version than the plug-in's";
}
