"""The job that lists the devices that a model can run on."""

from dataclasses import dataclass

from fairdesk.worker.channel import Channel


@dataclass(frozen=True)
class Survey:
    def run(self, channel: Channel) -> None:
        from fairdesk.models.hardware import device_name, devices, free_memory

        channel.send(
            [
                {"device": str(own), "name": device_name(own), "free_memory": free_memory(own)}
                for own in devices()
            ]
        )
