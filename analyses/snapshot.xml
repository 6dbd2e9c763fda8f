<?xml version="1.0" encoding="UTF-8"?>
<!-- A quick count that suggests what to look at next. Its thresholds are rules of thumb. -->
<analysis name="snapshot" count="true">
  <event name="cpu_time" perf="cpu-clock" also="task-clock|CPU Time"/>
  <event name="faults" perf="page-faults" also="faults" optional="true"/>
  <event name="switches" perf="context-switches" also="cs" optional="true"/>
  <event name="cycles" perf="cycles" optional="true"
         also="cpu-cycles|CPU_CLK_UNHALTED.THREAD|Clockticks|CPU_CLK_UNHALTED.THREAD_P|ls_not_halted_cyc"/>
  <event name="instructions" perf="instructions" optional="true"
         also="INST_RETIRED.ANY|Instructions Retired|INST_RETIRED.ANY_P|ex_ret_instr|inst_retired"/>
  <event name="branches" perf="branches" optional="true"
         also="branch-instructions|BR_INST_RETIRED.ALL_BRANCHES|ex_ret_brn"/>
  <event name="branch_misses" perf="branch-misses" optional="true"
         also="BR_MISP_RETIRED.ALL_BRANCHES|ex_ret_brn_misp"/>
  <event name="cache_misses" perf="cache-misses" also="LONGEST_LAT_CACHE.MISS" optional="true"/>
  <group events="cpu_time faults switches"/>
  <group events="cycles instructions cache_misses"/>
  <group events="branches branch_misses"/>

  <metric name="cpus" title="CPUs busy" formula="cpu_time / elapsed"/>
  <metric name="faults_per_ms" title="Faults/CPU ms" formula="1e6 * faults / cpu_time"/>
  <metric name="switches_per_ms" title="Switches/CPU ms" formula="1e6 * switches / cpu_time"/>
  <metric name="ghz" title="GHz" formula="cycles / cpu_time"/>
  <metric name="ipc" title="IPC" formula="instructions / cycles"/>
  <metric name="mispredicted" title="Branch misses" unit="percent"
          formula="branch_misses / branches"/>
  <metric name="cache_mpki" title="Cache MPKI" formula="1000 * cache_misses / instructions"/>

  <advice when="0.5 - cpus">
    The program was off the CPU most of the time. Next: rcollect --wall
  </advice>
  <advice when="faults_per_ms - 50">Page faults are frequent. Next: rcollect --analysis memory</advice>
  <advice when="cache_mpki - 5">Cache misses are frequent. Next: rcollect --analysis memory</advice>
  <advice when="1 - ipc">Few instructions finish per cycle. Next: rcollect --analysis uarch</advice>
  <advice when="mispredicted - 0.05">
    Many branches are mispredicted. Next: rcollect --analysis uarch
  </advice>
  <advice>Nothing stands out in these counts. Next: rcollect --analysis hotspots</advice>
</analysis>
