<?xml version="1.0" encoding="UTF-8"?>
<!-- Instructions per cycle, and top-down level 1: what became of the pipeline's slots.
     rcollect takes the first variant that it can record, so each CPU's best comes first. -->
<analysis name="uarch">
  <event name="cycles" perf="cycles" base="true"
         also="cpu-cycles|CPU_CLK_UNHALTED.THREAD|Clockticks|CPU_CLK_UNHALTED.THREAD_P|ls_not_halted_cyc"/>
  <event name="instructions" perf="instructions"
         also="INST_RETIRED.ANY|Instructions Retired|INST_RETIRED.ANY_P|ex_ret_instr|inst_retired"/>
  <metric name="ipc" title="IPC" formula="instructions / cycles"/>

  <family>
    <event name="cycles" perf="cycles" base="true"
           also="cpu-cycles|CPU_CLK_UNHALTED.THREAD|Clockticks|CPU_CLK_UNHALTED.THREAD_P|r3c"/>
    <event name="instructions" perf="instructions"
           also="INST_RETIRED.ANY|Instructions Retired|INST_RETIRED.ANY_P|rc0"/>
    <event name="issued" perf="r10e" also="UOPS_ISSUED.ANY"/>
    <event name="retired" perf="r2c2" also="UOPS_RETIRED.RETIRE_SLOTS"/>
    <event name="not_delivered" perf="r19c" also="IDQ_UOPS_NOT_DELIVERED.CORE"/>
    <event name="recovery" perf="r10d" also="INT_MISC.RECOVERY_CYCLES"/>
    <define name="slots" formula="4 * cycles"/>
    <define name="recovery_slots" formula="4 * recovery"/>
    <metric name="retiring" title="Retiring" unit="share"
            formula="retired / slots"/>
    <metric name="front_end_bound" title="Front-End Bound" unit="share"
            formula="not_delivered / slots"/>
    <metric name="bad_speculation" title="Bad Speculation" unit="share"
            formula="(issued - retired + recovery_slots) / slots"/>
    <metric name="back_end_bound" title="Back-End Bound" unit="share"
            formula="1 - front_end_bound - (issued + recovery_slots) / slots"/>

    <variant name="skylake" title="Intel Skylake class with SMT off" smt="false">
      <cpu vendor="GenuineIntel" family="6" model="0x4e 0x55 0x5e 0x8e 0x9e 0xa5 0xa6"/>
      <group events="cycles instructions issued retired not_delivered recovery"/>
    </variant>

    <!-- A thread has all four slots while its sibling is halted, and otherwise two on average. -->
    <variant name="skylake-smt-thread" title="Intel Skylake class with SMT on" smt="true">
      <cpu vendor="GenuineIntel" family="6" model="0x4e 0x55 0x5e 0x8e 0x9e 0xa5 0xa6"/>
      <event name="alone" perf="r23c"
             also="CPU_CLK_UNHALTED.ONE_THREAD_ACTIVE|CPU_CLK_THREAD_UNHALTED.ONE_THREAD_ACTIVE"/>
      <event name="awake" perf="r13c"
             also="CPU_CLK_UNHALTED.REF_XCLK|CPU_CLK_THREAD_UNHALTED.REF_XCLK"/>
      <group events="cycles instructions alone awake not_delivered"/>
      <group events="cycles issued retired recovery"/>
      <define name="slots" formula="2 * cycles * (1 + alone / awake)"/>
    </variant>

    <!-- For counts of whole cores, as from perf stat -a. It gives each thread half of the slots. -->
    <variant name="skylake-smt" title="Intel Skylake class with SMT on, by whole cores" smt="true">
      <cpu vendor="GenuineIntel" family="6" model="0x4e 0x55 0x5e 0x8e 0x9e 0xa5 0xa6"/>
      <event name="core_cycles" perf="r20003c"
             also="CPU_CLK_UNHALTED.THREAD_ANY|CPU_CLK_UNHALTED.THREAD_P_ANY"/>
      <event name="recovery" perf="r20010d" also="INT_MISC.RECOVERY_CYCLES_ANY"/>
      <group events="cycles instructions core_cycles not_delivered"/>
      <group events="cycles issued retired recovery"/>
      <define name="slots" formula="4 * core_cycles / 2"/>
      <define name="recovery_slots" formula="4 * recovery / 2"/>
    </variant>
  </family>

  <!-- The kernel wants slots to lead, and lets none of the top-down events sample: cycles does.
       The four are 8-bit shares of slots, so they divide by their own sum. -->
  <family>
    <event name="cycles" perf="cycles" base="true"
           also="cpu-cycles|CPU_CLK_UNHALTED.THREAD|Clockticks|CPU_CLK_UNHALTED.THREAD_P|r3c"/>
    <event name="instructions" perf="instructions"
           also="INST_RETIRED.ANY|Instructions Retired|INST_RETIRED.ANY_P|rc0"/>
    <event name="slots" perf="r400" also="slots|TOPDOWN.SLOTS|TOPDOWN.SLOTS:perf_metrics"/>
    <event name="retired" perf="r8000" also="topdown-retiring|PERF_METRICS.RETIRING"/>
    <event name="wasted" perf="r8100" also="topdown-bad-spec|PERF_METRICS.BAD_SPECULATION"/>
    <event name="starved" perf="r8200" also="topdown-fe-bound|PERF_METRICS.FRONTEND_BOUND"/>
    <event name="stalled" perf="r8300" also="topdown-be-bound|PERF_METRICS.BACKEND_BOUND"/>
    <define name="all" formula="retired + wasted + starved + stalled"/>
    <define name="dropped_share" formula="0"/>
    <define name="cleared_share" formula="0"/>
    <metric name="retiring" title="Retiring" unit="share"
            formula="retired / all"/>
    <metric name="front_end_bound" title="Front-End Bound" unit="share"
            formula="starved / all - dropped_share"/>
    <metric name="bad_speculation" title="Bad Speculation" unit="share"
            formula="max(0, wasted / all + dropped_share - cleared_share)"/>
    <metric name="back_end_bound" title="Back-End Bound" unit="share"
            formula="stalled / all + cleared_share"/>

    <variant name="icelake" title="Intel Ice Lake, Tiger Lake and Rocket Lake">
      <cpu vendor="GenuineIntel" family="6" model="0x6a 0x6c 0x7d 0x7e 0x8c 0x8d 0xa7"/>
      <event name="dropped" perf="r100d" also="INT_MISC.UOP_DROPPING" correction="true"/>
      <event name="clears" perf="r104010d" also="INT_MISC.CLEARS_COUNT" correction="true"/>
      <group events="slots retired wasted starved stalled cycles instructions dropped clears"/>
      <define name="dropped_share" formula="dropped / slots"/>
      <define name="cleared_share" formula="5 * clears / slots"/>
    </variant>

    <variant name="sapphirerapids" title="Intel Sapphire Rapids class">
      <cpu vendor="GenuineIntel" family="6" model="0x8f 0x97 0x9a 0xaa 0xac-0xae 0xb7 0xba 0xbf 0xcf"/>
      <event name="dropped" perf="r10ad" also="INT_MISC.UOP_DROPPING" correction="true"/>
      <group events="slots retired wasted starved stalled cycles instructions dropped"/>
      <define name="dropped_share" formula="dropped / slots"/>
    </variant>

    <variant name="lunarlake" title="Intel Lunar Lake and Arrow Lake P-cores">
      <cpu vendor="GenuineIntel" family="6" model="0xbd 0xc5 0xc6"/>
      <group events="slots retired wasted starved stalled cycles instructions"/>
    </variant>
  </family>

  <!-- The same cores by their general counters, which guests have too, and which can take samples. -->
  <family>
    <event name="cycles" perf="cycles" base="true"
           also="cpu-cycles|CPU_CLK_UNHALTED.THREAD|Clockticks|CPU_CLK_UNHALTED.THREAD_P|r3c"/>
    <event name="instructions" perf="instructions"
           also="INST_RETIRED.ANY|Instructions Retired|INST_RETIRED.ANY_P|rc0"/>
    <event name="slots" perf="r1a4" also="TOPDOWN.SLOTS_P"/>
    <event name="retired" perf="r2c2" also="UOPS_RETIRED.SLOTS"/>
    <event name="starved" perf="r19c" also="IDQ_UOPS_NOT_DELIVERED.CORE|IDQ_BUBBLES.CORE"/>
    <event name="stalled" perf="r2a4" also="TOPDOWN.BACKEND_BOUND_SLOTS"/>
    <define name="dropped_slots" formula="0"/>
    <define name="cleared_slots" formula="0"/>
    <metric name="retiring" title="Retiring" unit="share"
            formula="retired / slots"/>
    <metric name="front_end_bound" title="Front-End Bound" unit="share"
            formula="(starved - dropped_slots) / slots"/>
    <metric name="bad_speculation" title="Bad Speculation" unit="share"
            formula="max(0, 1 - retiring - front_end_bound - (stalled + cleared_slots) / slots)"/>
    <metric name="back_end_bound" title="Back-End Bound" unit="share"
            formula="(stalled + cleared_slots) / slots"/>

    <variant name="icelake-general" title="Intel Ice Lake class, by general counters">
      <cpu vendor="GenuineIntel" family="6" model="0x6a 0x6c 0x7d 0x7e 0x8c 0x8d 0xa7"/>
      <event name="dropped" perf="r100d" also="INT_MISC.UOP_DROPPING" correction="true"/>
      <event name="clears" perf="r104010d" also="INT_MISC.CLEARS_COUNT" correction="true"/>
      <define name="dropped_slots" formula="dropped"/>
      <define name="cleared_slots" formula="5 * clears"/>
    </variant>

    <variant name="sapphirerapids-general" title="Intel Sapphire Rapids class, by general counters">
      <cpu vendor="GenuineIntel" family="6" model="0x8f 0x97 0x9a 0xaa 0xac-0xae 0xb7 0xba 0xbf 0xcf"/>
      <event name="dropped" perf="r10ad" also="INT_MISC.UOP_DROPPING" correction="true"/>
      <define name="dropped_slots" formula="dropped"/>
    </variant>

    <variant name="lunarlake-general" title="Intel Lunar Lake class, by general counters">
      <cpu vendor="GenuineIntel" family="6" model="0xbd 0xc5 0xc6"/>
      <event name="starved" perf="r19c" also="IDQ_BUBBLES.CORE"/>
    </variant>
  </family>

  <!-- Intel's E-cores count each share of the slots in a general counter. -->
  <family>
    <event name="cycles" perf="cycles" base="true"
           also="cpu-cycles|CPU_CLK_UNHALTED.CORE|CPU_CLK_UNHALTED.CORE_P|CPU_CLK_UNHALTED.THREAD|r3c"/>
    <event name="instructions" perf="instructions" also="INST_RETIRED.ANY|INST_RETIRED.ANY_P|rc0"/>
    <event name="retired" perf="rc2" also="TOPDOWN_RETIRING.ALL|topdown-retiring"/>
    <event name="starved" perf="r71" also="TOPDOWN_FE_BOUND.ALL|TOPDOWN_FE_BOUND.ALL_P|topdown-fe-bound"/>
    <event name="stalled" perf="r74" also="TOPDOWN_BE_BOUND.ALL|TOPDOWN_BE_BOUND.ALL_P|topdown-be-bound"/>
    <define name="slots" formula="5 * cycles"/>
    <define name="wasted_slots" formula="slots - retired - starved - stalled"/>
    <metric name="retiring" title="Retiring" unit="share"
            formula="retired / slots"/>
    <metric name="front_end_bound" title="Front-End Bound" unit="share"
            formula="starved / slots"/>
    <metric name="bad_speculation" title="Bad Speculation" unit="share"
            formula="wasted_slots / slots"/>
    <metric name="back_end_bound" title="Back-End Bound" unit="share"
            formula="stalled / slots"/>

    <variant name="gracemont" title="Intel Alder Lake and Raptor Lake E-cores" pmu="cpu_atom">
      <cpu vendor="GenuineIntel" family="6" model="0x97 0x9a 0xb7 0xba 0xbf"/>
    </variant>

    <variant name="crestmont" title="Intel Meteor Lake E-cores" pmu="cpu_atom">
      <cpu vendor="GenuineIntel" family="6" model="0xaa 0xac"/>
      <event name="retired" perf="r72" also="TOPDOWN_RETIRING.ALL|TOPDOWN_RETIRING.ALL_P|topdown-retiring"/>
      <event name="wasted" perf="r73"
             also="TOPDOWN_BAD_SPECULATION.ALL|TOPDOWN_BAD_SPECULATION.ALL_P|topdown-bad-spec"/>
      <define name="slots" formula="6 * cycles"/>
      <define name="wasted_slots" formula="wasted"/>
    </variant>

    <!-- The four shares fill all slots, so their sum stands for the core's width. -->
    <variant name="skymont" title="Intel Lunar Lake and Arrow Lake E-cores" pmu="cpu_atom">
      <cpu vendor="GenuineIntel" family="6" model="0xbd 0xc5 0xc6"/>
      <event name="retired" perf="r2c2" also="TOPDOWN_RETIRING.ALL_P|topdown-retiring"/>
      <event name="starved" perf="r19c" also="TOPDOWN_FE_BOUND.ALL_P|topdown-fe-bound"/>
      <event name="stalled" perf="r2a4" also="TOPDOWN_BE_BOUND.ALL_P|topdown-be-bound"/>
      <event name="wasted" perf="r73" also="TOPDOWN_BAD_SPECULATION.ALL_P|topdown-bad-spec"/>
      <define name="slots" formula="retired + starved + stalled + wasted"/>
      <define name="wasted_slots" formula="wasted"/>
    </variant>
  </family>

  <family>
    <event name="cycles" perf="cycles" base="true" also="cpu-cycles|ls_not_halted_cyc|r76"/>
    <event name="instructions" perf="instructions" also="ex_ret_instr|rc0"/>
    <event name="dispatched" perf="r7aa" also="de_src_op_disp.all"/>
    <event name="retired" perf="rc1" also="ex_ret_ops"/>
    <event name="starved" perf="r1000001a0" also="de_no_dispatch_per_slot.no_ops_from_frontend"/>
    <event name="stalled" perf="r100001ea0" also="de_no_dispatch_per_slot.backend_stalls"/>
    <event name="yielded" perf="r1000060a0" also="de_no_dispatch_per_slot.smt_contention"/>
    <group events="cycles instructions dispatched retired"/>
    <group events="cycles starved stalled yielded"/>
    <define name="slots" formula="6 * cycles"/>
    <metric name="retiring" title="Retiring" unit="share"
            formula="retired / slots"/>
    <metric name="front_end_bound" title="Front-End Bound" unit="share"
            formula="starved / slots"/>
    <metric name="bad_speculation" title="Bad Speculation" unit="share"
            formula="(dispatched - retired) / slots"/>
    <metric name="back_end_bound" title="Back-End Bound" unit="share"
            formula="stalled / slots"/>
    <metric name="smt_contention" title="SMT Contention" unit="share" formula="yielded / slots"/>

    <variant name="zen4" title="AMD Zen 4">
      <cpu vendor="AuthenticAMD" family="25" model="0x10-0x1f 0x60-0xaf"/>
    </variant>

    <variant name="zen5" title="AMD Zen 5">
      <cpu vendor="AuthenticAMD" family="26" model="0x00-0x2f 0x40-0x4f 0x60-0x7f"/>
      <define name="slots" formula="8 * cycles"/>
    </variant>
  </family>

  <family>
    <event name="cycles" perf="cycles" base="true" also="cpu-cycles|r11"/>
    <event name="instructions" perf="instructions" also="inst_retired|r8"/>
    <event name="retired" perf="r3a" also="op_retired"/>
    <event name="issued" perf="r3b" also="op_spec"/>
    <event name="stalled" perf="r3d" also="stall_slot_backend"/>
    <event name="starved" perf="r3e" also="stall_slot_frontend"/>
    <event name="unused" perf="r3f" also="stall_slot"/>
    <event name="flushes" perf="r10" also="br_mis_pred" correction="true"/>
    <group events="cycles instructions retired issued unused"/>
    <group events="cycles starved stalled flushes"/>
    <define name="slots" formula="8 * cycles"/>
    <define name="overcount" formula="0"/>
    <!-- Stalls that follow a wrong guess belong to bad speculation. -->
    <define name="front_moved" formula="flushes / cycles"/>
    <define name="back_moved" formula="3 * flushes / cycles"/>
    <define name="used" formula="1 - (unused - overcount) / slots"/>
    <metric name="retiring" title="Retiring" unit="share"
            formula="used * retired / issued"/>
    <metric name="front_end_bound" title="Front-End Bound" unit="share"
            formula="(starved - overcount) / slots - front_moved"/>
    <metric name="bad_speculation" title="Bad Speculation" unit="share"
            formula="used * (1 - retired / issued) + front_moved + back_moved"/>
    <metric name="back_end_bound" title="Back-End Bound" unit="share"
            formula="stalled / slots - back_moved"/>

    <variant name="neoverse-v1" title="Arm Neoverse V1">
      <cpu vendor="0x41" model="0xd40"/>
      <define name="front_moved" formula="4 * flushes / cycles"/>
      <define name="back_moved" formula="0"/>
    </variant>

    <!-- An erratum: one stalled slot too many in each cycle. -->
    <variant name="neoverse-n2-r0p2" title="Arm Neoverse N2 up to r0p2">
      <cpu vendor="0x41" model="0xd49" revision="0x00-0x02"/>
      <define name="slots" formula="5 * cycles"/>
      <define name="overcount" formula="cycles"/>
    </variant>

    <variant name="neoverse-n2" title="Arm Neoverse N2 from r0p3">
      <cpu vendor="0x41" model="0xd49" revision="0x03-0xff"/>
      <define name="slots" formula="5 * cycles"/>
    </variant>

    <variant name="neoverse-v2" title="Arm Neoverse V2">
      <cpu vendor="0x41" model="0xd4f"/>
    </variant>

    <variant name="neoverse-v3" title="Arm Neoverse V3">
      <cpu vendor="0x41" model="0xd84"/>
      <event name="flushes" perf="r8162" also="stall_frontend_flush" correction="true"/>
      <define name="slots" formula="10 * cycles"/>
      <define name="back_moved" formula="0"/>
    </variant>
  </family>

  <variant name="neoverse-n1" title="Arm Neoverse N1, which counts stalled cycles but no slots">
    <cpu vendor="0x41" model="0xd0c"/>
    <event name="cycles" perf="cycles" base="true" also="cpu-cycles|r11"/>
    <event name="instructions" perf="instructions" also="inst_retired|r8"/>
    <event name="starved" perf="r23" also="stall_frontend"/>
    <event name="stalled" perf="r24" also="stall_backend"/>
    <metric name="front_end_stalls" title="Front-end stalls" unit="percent"
            formula="starved / cycles"/>
    <metric name="back_end_stalls" title="Back-end stalls" unit="percent"
            formula="stalled / cycles"/>
  </variant>

  <variant name="generic" title="any CPU: IPC, but no top-down shares"/>
</analysis>
