<?xml version="1.0" encoding="UTF-8"?>
<!-- Page faults, and cache misses per thousand instructions (MPKI) where there are counters. -->
<analysis name="memory">
  <event name="cpu_time" perf="cpu-clock" also="task-clock|CPU Time"/>
  <event name="faults" perf="page-faults" also="faults"/>
  <event name="instructions" perf="instructions" base="true" optional="true"
         also="INST_RETIRED.ANY|Instructions Retired|INST_RETIRED.ANY_P|ex_ret_instr|inst_retired"/>
  <event name="l1_misses" perf="L1-dcache-load-misses" optional="true"/>
  <event name="cache_misses" perf="cache-misses" also="LONGEST_LAT_CACHE.MISS" optional="true"/>
  <group events="cpu_time faults"/>

  <metric name="page_faults" title="Page faults" unit="count" formula="faults"/>
  <metric name="faults_per_ms" title="Faults/CPU ms" formula="1e6 * faults / cpu_time"/>
  <metric name="l1_mpki" title="L1 MPKI" formula="1000 * l1_misses / instructions"/>
  <metric name="cache_mpki" title="Cache MPKI" formula="1000 * cache_misses / instructions"/>

  <variant name="intel" title="Intel Skylake and later">
    <cpu vendor="GenuineIntel" family="6" model="0x4e 0x55 0x5e 0x8e 0x9e 0xa5 0xa6"/>
    <cpu vendor="GenuineIntel" family="6" model="0x6a 0x6c 0x7d 0x7e 0x8c 0x8d 0xa7"/>
    <cpu vendor="GenuineIntel" family="6" model="0x8f 0x97 0x9a 0xaa 0xac-0xae 0xb7 0xba 0xbf 0xcf"/>
    <event name="l1_misses" perf="r8d1" optional="true"
           also="MEM_LOAD_RETIRED.L1_MISS|MEM_LOAD_RETIRED.L1_MISS_PS|L1-dcache-load-misses"/>
    <event name="l2_misses" perf="r10d1" optional="true"
           also="MEM_LOAD_RETIRED.L2_MISS|MEM_LOAD_RETIRED.L2_MISS_PS"/>
    <event name="l3_misses" perf="r20d1" optional="true"
           also="MEM_LOAD_RETIRED.L3_MISS|MEM_LOAD_RETIRED.L3_MISS_PS"/>
    <group events="instructions l1_misses l2_misses l3_misses"/>
    <metric name="l2_mpki" title="L2 MPKI" formula="1000 * l2_misses / instructions"/>
    <metric name="l3_mpki" title="L3 MPKI" formula="1000 * l3_misses / instructions"/>
  </variant>

  <variant name="zen" title="AMD Zen 4 and 5">
    <cpu vendor="AuthenticAMD" family="25" model="0x10-0x1f 0x60-0xaf"/>
    <cpu vendor="AuthenticAMD" family="26" model="0x00-0x2f 0x40-0x4f 0x60-0x7f"/>
    <event name="l1_misses" perf="rff43" optional="true"
           also="ls_dmnd_fills_from_sys.all|L1-dcache-load-misses"/>
    <event name="l2_misses" perf="r964" also="l2_cache_req_stat.ic_dc_miss_in_l2" optional="true"/>
    <event name="dram_fills" perf="r4844" also="ls_any_fills_from_sys.dram_io_all" optional="true"/>
    <group events="instructions l1_misses l2_misses dram_fills"/>
    <metric name="l2_mpki" title="L2 MPKI" formula="1000 * l2_misses / instructions"/>
    <metric name="dram_pki" title="DRAM fills PKI" formula="1000 * dram_fills / instructions"/>
  </variant>

  <variant name="neoverse" title="Arm Neoverse">
    <cpu vendor="0x41" model="0xd0c 0xd40 0xd49 0xd4f 0xd84"/>
    <event name="l1_misses" perf="r3" also="l1d_cache_refill|L1-dcache-load-misses" optional="true"/>
    <event name="l2_misses" perf="r17" also="l2d_cache_refill" optional="true"/>
    <event name="ll_misses" perf="r37" also="ll_cache_miss_rd" optional="true"/>
    <group events="instructions l1_misses l2_misses ll_misses"/>
    <metric name="l2_mpki" title="L2 MPKI" formula="1000 * l2_misses / instructions"/>
    <metric name="ll_mpki" title="Last-level MPKI" formula="1000 * ll_misses / instructions"/>
  </variant>

  <variant name="generic" title="any CPU">
    <group events="instructions l1_misses cache_misses"/>
  </variant>
</analysis>
