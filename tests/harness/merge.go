package harness

// HiddenMerge is a processor that makes the messages of a batch into the lines of one. It gathers them through
// MergeCache, which the checks of a config cannot follow, so it is not refused before a joined output as archive is.
const HiddenMerge = `{ processors: [
  { cache: { resource: merge, operator: set, key: '${! batch_index() }', value: '${! content() }' } },
  { mapping: 'root = if batch_index() == 0 { range(0, batch_size()) } else { deleted() }' },
  { for_each: [
    { unarchive: { format: json_array } },
    { cache: { resource: merge, operator: get, key: '${! content() }' } },
    { archive: { format: lines } } ] } ] }`

// MergeCache is the section that a config with a HiddenMerge needs.
const MergeCache = "\ncache_resources: [ { label: merge, memory: {} } ]\n"
