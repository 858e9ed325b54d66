"""Every name that the released README, docs/ and examples/beeper show.

A member is `name`, or `name(keyword, ...)` for a callable with those keyword parameters.
"""

MODULE_MEMBERS = {
    "chiplane": """
        register(path, type, track, name, format, policy) upload(data, type, track, name, format)
        save_bank() load_bank() diagnostic_tone() levels() set_levels(master, music, sfx, vocals, vm_driver, fade)
        AudioSystem(device, sink, latency, rate, kind, console, max_voices, sfx_silence, headroom, cores, held,
            journal, log)
        AudioClip(url, volume, attenuation, pan, frequency, fade, loop, remove_voice, type, pause_on_moving,
            on_progress, collection, disc)
        AudioId Voice AudioType CueMode AssetPolicy NullSink() WavSink(path) CaptureSink()
        ChiplaneError ArgumentError FileError LimitError MachineError ClosedError BrokenError
    """,
    "chiplane.gameboy": """
        assemble(source, origin) banked(bank, address) slot(address, direction, width, signed) HostedDriver
        Image(source, base, policy) Write(address, width, value) Call(entry, register, value)
        register_driver(images, tick, init, play, stop, slots, symbols, mapper, stack, model, stealing, name)
    """,
    "chiplane.saturn": "Ponesound(video, adx_rate, strict) Control",
    "chiplane.wasm4": "Console(profile, midi_file, midi_port, beep, timings) set_sound() sound_is_on()",
    "chiplane.sampled": "Source Collection() PumpState",
    "chiplane.drivers.saturn.demo": "ssf()",
    "chiplane.drivers.wasm4.demo": "cart()",
    "chiplane.drivers.format": """
        Sound(format, data) Format(name, console, max_bytes, load, create, extensions, preload, options)
    """,
    "chiplane.drivers.machine": "Machine",
}

ENUM_MEMBERS = {
    "chiplane:AudioType": "MUSIC SFX VOCALS",
    "chiplane:CueMode": "LAYER RETRIGGER",
    "chiplane:AssetPolicy": "EMBED LOAD_FROM_PATH",
    "chiplane.sampled:PumpState": "BUFFERING RUNNING STOPPING STOPPED",
    "chiplane.saturn:Control": "VOLATILE PROTECTED SEMI INSTANCED FORWARD_LOOP REVERSE_LOOP ALTERNATING_LOOP",
}

_CONTROLS = "set(gain, pan, fade, at) pause(fade, at) resume(fade, at) stop(fade, at)"

# The keys only identify the objects: the docs do not show all of these class names.
INSTANCE_MEMBERS = {
    "AudioSystem": f"""
        {_CONTROLS} offline(rate, kind, console, max_voices, sfx_silence, headroom, cores, journal)
        play(sound, mode, gain, pan, rate, loop, position, fade, at, group, protected, priority, on_event)
        host(trace) group(name, quota) duck(under, gain, attack, hold, release) run_clock(until) render(frames)
        journal() replay() stats() status() close() frame rate __enter__ __exit__
    """,
    "Voice": f"""
        {_CONTROLS} set(rate, loop) seek(fade, at) mute(at) solo(at) send(at) wait(timeout) on_end(callback)
        channels playing position length underflow_frames error state __await__
    """,
    "Group": _CONTROLS,
    "Stats": """
        frames_buffered frames_dropped output_underflow lane_underflow lane_frames frames_mixed frames_limited
        latency_ms voices voices_refused sink_problem
    """,
    "Latency": "p50 p99 max",
    "Levels": "master music sfx vocals vm_driver",
    "CaptureSink": "frames start(rate, channels, pull) stop()",
    "AudioClip": """
        url volume attenuation pan frequency fade loop remove_voice type pause_on_moving on_progress play() pause()
        play_or_pause() stop() advance(moving) transport progress position length minutes seconds error voice
    """,
    "Source": "rate channels segments segment_frames prebuffer fill(buffer) on_end() play(gain)",
    "Collection": """
        add_soundtrack() add_to_copy_list() start_copy() clear_copy_list() songs() soundtracks() soundtrack(id) song(id)
        rename_soundtrack() rename_song() move_song(id, by) delete_song() delete_soundtrack()
    """,
    "Copy": "progress cancel() done cancelled error songs wait()",
    "Song": "id url name time",
    "Soundtrack": "id name",
    "Assembly": "code labels",
    "HostedDriver": """
        play(number, lane, at) stop(at) restart(at) slots(at) step(ticks) close(fade, at) underflow_frames trace voice
    """,
    "Ponesound": """
        load(file, rate, bits) play(control, volume, pan) change(volume, pan) cease() reset(keep) set_master_volume()
        stream(rate, bits, volume, pan, loop) play_cd(track, loop) stop_cd() set_cd_volume(left, right)
        set_cd_pan(left, right) free_bytes close() __enter__ __exit__
    """,
    "Console": """
        tone(at) press(player, seconds, at) release() point() click(seconds) unclick() close() status timings voice
    """,
    "ConsoleStatus": "preferred active reason",
    "Machine": "produce(out) apply() save_state() load_state() emit() finish() fail() rate frame channels",
}

_SOUND_OPTIONS = "--track --seconds --rate --model --press"
_LIVE_OPTIONS = "--seconds --rate --latency --sink --device"
COMMAND_OPTIONS = {
    "": "--install-completion",
    "play": f"{_SOUND_OPTIONS} {_LIVE_OPTIONS} --fade --loop --mute --solo --shuffle --repeat",
    "render": f"{_SOUND_OPTIONS} -o --fade --loop --mute --solo --all-tracks --stems --format --force --jobs "
    "--scheduler",
    "info": "--json",
    "devices": "--json",
    "plot": f"{_SOUND_OPTIONS} -o",
    "diff": "--tolerance",
    "trace": f"{_SOUND_OPTIONS} -o --profile",
    "asm": "-o --sym",
    "run": f"{_LIVE_OPTIONS} --fade --name --detach --log --cores --json",
    "stress": f"{_SOUND_OPTIONS} {_LIVE_OPTIONS} --machines --voices --chaos --chaos-rate --seed --find-limit --plot "
    "--cores --json",
    "status": "--name --json",
    "scale": "--name",
    "add": "--name --as --count --loop --track --model",
    "remove": "--name",
    "levels": "--name --master --music --sfx --vocals --vm-driver --fade",
    "stop": "--name",
    "collection": "--folder",
    "collection list": "--json",
}
