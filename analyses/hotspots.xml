<?xml version="1.0" encoding="UTF-8"?>
<!-- Where the CPU time goes. It needs no hardware counter. -->
<analysis name="hotspots">
  <event name="cpu_time" perf="cpu-clock" also="task-clock|CPU Time"/>
  <metric name="time" title="CPU time" unit="nanoseconds" formula="cpu_time"/>
  <metric name="cpus" title="CPUs busy" formula="cpu_time / elapsed"/>
</analysis>
