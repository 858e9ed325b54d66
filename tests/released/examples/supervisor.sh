chiplane run scene.toml --name hall --detach --log hall.log --sink null
chiplane scale crowd 50
chiplane add shot.wav --as drums --count 4 --loop
chiplane levels --music 128 --fade 2
chiplane remove drums
chiplane status --json
chiplane stop
