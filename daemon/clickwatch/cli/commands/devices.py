import click

from clickwatch.values.errors import InputError


@click.command("devices")
def command() -> None:
    """List the audio inputs and the rates that they accept."""
    from clickwatch.audio.portaudio import USUAL_RATES, accepted_rates, inputs, rate_limit

    devices = inputs()
    if not devices:
        raise InputError("no audio input was found; is it plugged in and not in use, and are you in the audio group?")
    for device in devices:
        rates = accepted_rates(device)
        click.echo(device["name"])
        click.echo(f"  channels: up to {device['max_input_channels']}")
        click.echo(f"  rates:    {', '.join(map(str, rates)) or f'none from {USUAL_RATES[0]} Hz up'}")
    click.echo("\nAn input may accept a rate by resampling, which loses the clicks. `clickwatch check` tells.")
    if limit := rate_limit():
        click.echo(limit)
